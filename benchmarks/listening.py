"""Writing, opening and stepping through the pages of oc listen, at the thesis's size.

    python benchmarks/listening.py [--study DIR] [--scratch DIR]

The corpus is synthetic. --study takes one that is ingested already, and adds pages to it.
It needs playwright, and Chromium on PATH.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from common import describe_machine, oc, script, show, study_of, write_corpus
from playwright.sync_api import sync_playwright

TO_FLAC = """
import pathlib, sys, soundfile
for path in pathlib.Path(sys.argv[1]).glob("audio/*/*.wav"):
    soundfile.write(sys.argv[2], *soundfile.read(path, dtype="int16"))
"""
STEPS = 40
# From the click to the frame that shows the next recording's waveform and spectrogram.
STEP = """async () => {
  const started = performance.now();
  document.getElementById("next").click();
  const plots = document.getElementById("plots");
  while (plots.getAttribute("aria-busy") === "true") await new Promise(requestAnimationFrame);
  return performance.now() - started;
}"""


def megabytes(page):
    files = [page, *page.parent.glob(f"{page.stem}_audio/*")]
    return sum(file.stat().st_size for file in files) / 1e6


def time_page(browser, path, is_review):
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable")

    def cpu_seconds():
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")

    started = time.perf_counter()
    page.goto(path.as_uri(), timeout=300_000)
    page.wait_for_selector("#plots[aria-busy=false]" if is_review else "#name")
    seconds, opening = time.perf_counter() - started, cpu_seconds()
    print(f"  {megabytes(path):.0f} MB, of which the page is {path.stat().st_size / 1e6:.1f}")
    print(f"  opening: {seconds:.2f} s, {opening:.2f} s of the tab's CPU")
    if is_review:
        median = statistics.median(page.evaluate(STEP) for _ in range(STEPS))
        cpu = 1000 * (cpu_seconds() - opening) / STEPS
        print(f"  a step: {median:.0f} ms, {cpu:.0f} ms of the tab's CPU", flush=True)
    page.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", type=Path)
    parser.add_argument("--scratch", type=Path)
    options = parser.parse_args()
    describe_machine()
    with tempfile.TemporaryDirectory(dir=options.scratch) as name, sync_playwright() as playwright:
        folder = Path(name).resolve()
        study = options.study or folder / "study"
        if not options.study:
            write_corpus(folder / "corpus")
            study_of(folder / "corpus", study)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        show("read and encode all as FLAC", plain := script(TO_FLAC, study, folder / "x.flac"))
        for page, arguments in {
            "all": [],
            "speaker": ["--speaker", "PT1"],
            "test": ["--rate", "intelligibility", "--per-visit", "10"],
        }.items():
            path = folder / f"{page}.html"
            timing = oc(study, "listen", *arguments, "--out", path)
            show(" ".join(["oc listen", *arguments]), timing, plain)
            time_page(browser, path, is_review=page != "test")


if __name__ == "__main__":
    main()
