"""A study from a folder to a report, where each command has only the extra that it needs."""

import shlex

import ocdata
import ocdata.core.extras

COMMANDS = """
ingest practice/first --pattern '{speaker}/{stimulus}_{take}.wav' \
    --speakers practice/speakers.csv --shi practice/shi.csv
status
validate
shi
qc
dataset create v1
ingest practice/second --pattern '{speaker}/{stimulus}_{take}.wav'
exclude recording PT3/els02_1.wav --reason 'a door slams'
dataset create v2
dataset diff v1 v2
dataset card v2
train --dataset v1
train --dataset v2
compare v1-detection v2-detection
dataset create matched --match sex,age --tolerance age=10
train --dataset matched
train --dataset v2 --task shi
train --dataset v2 --task severity
audit last
report last
predict v2-detection practice/follow-up/PT6/3/els01_1.wav
ingest practice/follow-up --pattern '{speaker}/{visit}/{stimulus}_{take}.wav' \
    --shi practice/follow-up.csv
track PT6
dataset create small --from v2 --where stimulus=els01
train --dataset small --features mfcc,voice  # voice
explain last  # voice
train --dataset small --features embedding --repeats 1  # pretrained
score --dataset small --model facebook/wav2vec2-base-960h  # pretrained
train --dataset small --model cnn1d --param epochs=3 --folds 2  # neural
"""


def test_each_command_needs_no_extra_but_its_own(tmp_path, monkeypatch, oc):
    monkeypatch.chdir(tmp_path)
    ocdata.write_demo_corpus("practice")
    ocdata.create_study("study", template="monen2022")
    for line in COMMANDS.strip().splitlines():
        installed = ocdata.core.extras.MODULES.get(line.partition("# ")[2], ())
        monkeypatch.setattr(ocdata.core.extras, "find_spec", installed.__contains__)
        result = oc(*shlex.split(line, comments=True))
        assert result.status == 0, (line, result.err)
    assert len(list(tmp_path.glob("study/reports/v2-severity-*/report.html"))) == 1
