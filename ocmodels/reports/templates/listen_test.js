// The screens of a listening test.

const player = new Player();
const inputs = data.scales.map(scaleInput);
let session = null;
let audio = null; // a promise of the current recording's samples

function showScreen(name) {
  player.stop();
  audio = null;
  for (const screen of document.querySelectorAll("section")) screen.hidden = screen.id !== name;
  element("saved").textContent = "";
  scrollTo(0, 0);
}

function showStart() {
  session = null;
  showScreen("start");
  element("name").value = "";
  element("name-problem").textContent = "";
  showSessions();
  element("name").focus({ preventScroll: true });
}

function showSessions() {
  const buttons = Session.all().map((earlier) => {
    const { listener, rated, total } = earlier;
    const textContent = phrase("continue_as", { listener, rated, total });
    const onclick = () => resume(earlier.key);
    return make("button", { type: "button", value: earlier.key, textContent, onclick });
  });
  element("sessions").replaceChildren(...buttons);
}

function start(event) {
  event.preventDefault();
  const listener = element("name").value.normalize().replace(/\s+/g, " ").trim();
  const key = Session.key(listener);
  if (!/[\p{L}\p{N}]/u.test(listener)) {
    element("name-problem").textContent = words.no_name;
    element("name").focus();
  } else if (Session.find(key)) {
    // It may be someone else with the same name, so they have to choose.
    element("name-problem").textContent = phrase("name_taken", { listener });
    showSessions();
    [...element("sessions").children].find((button) => button.value === key).focus();
  } else {
    session = Session.start(listener);
    showTrial();
  }
}

function resume(key) {
  session = Session.find(key);
  if (session) showTrial();
  else showStart();
}

function showTrial() {
  if (session.isFinished) {
    showScreen("finished");
    element("save").focus();
    return;
  }
  showScreen("trial");
  const done = session.isPractising ? session.answers.length : session.rated;
  const total = session.isPractising ? data.practice.length : session.total;
  const title = session.isPractising ? "practice_item" : "item";
  element("trial-title").textContent = phrase(title, { number: done + 1, total });
  Object.assign(element("progress"), { max: total, value: done });
  element("listener").textContent = phrase("listener", { listener: session.listener });
  element("text").textContent = data.texts[session.recording] ?? "";
  element("save-part").hidden = session.rated === 0;
  element("problem").textContent = "";
  element("play").textContent = words.play;
  element("play-status").textContent = words.play_first;
  element("play").focus();
  element("scales").disabled = true;
  for (const input of inputs) input.clear();
  audio = player.load(session.recording).catch((error) => {
    element("problem").textContent = error.message;
    return null;
  });
}

async function play() {
  const wanted = audio;
  const buffer = await wanted;
  if (!buffer || wanted !== audio) return;
  element("problem").textContent = "";
  element("play-status").textContent = words.playing;
  player.play(buffer, { onEnd: allowRating });
}

function allowRating() {
  element("play").textContent = words.play_again;
  element("play-status").textContent = "";
  element("problem").textContent = "";
  if (element("scales").disabled) {
    element("scales").disabled = false;
    inputs[0].focus();
  }
}

function next(event) {
  event.preventDefault();
  const unrated = inputs.find((input) => input.value === null);
  if (element("scales").disabled) {
    element("problem").textContent ||= words.play_first;
    element("play").focus();
  } else if (unrated) {
    element("problem").textContent = words.rate_first;
    unrated.focus();
  } else {
    const wasPractising = session.isPractising;
    session.answer(inputs.map((input) => input.value));
    if (wasPractising && !session.isPractising) {
      showScreen("practised");
      element("begin").focus();
    } else {
      showTrial();
    }
  }
}

function pressKey(event) {
  if (hasModifier(event)) return;
  const place = inputs.findIndex((input) => input.node.contains(event.target));
  if (event.key.toLowerCase() === "r") {
    play();
  } else if (place >= 0 && event.key === "Enter") {
    next(event);
  } else if (place >= 0 && event.key === "Backspace") {
    inputs[place].clear();
  } else if (place >= 0 && /^[\d.,-]$/.test(event.key) && !event.repeat) {
    event.preventDefault();
    const input = inputs[place];
    if (input.type(event.key) && input.takesOneKey) inputs[place + 1]?.focus();
  }
}

function save() {
  const part = session.isFinished ? "" : "-unfinished";
  const file = saveTable(`ratings-${data.id}-${session.listener}${part}`, session.table());
  store.hasUnsavedWork = false;
  element("saved").textContent = phrase("saved", { file });
}

element("scales").append(...inputs.map((input) => input.node));
element("name-form").addEventListener("submit", start);
element("rating-form").addEventListener("submit", next);
element("rating-form").addEventListener("keydown", pressKey);
element("play").addEventListener("click", play);
element("begin").addEventListener("click", showTrial);
element("pause").addEventListener("click", showStart);
element("other-listener").addEventListener("click", showStart);
element("save-part").addEventListener("click", save);
element("save").addEventListener("click", save);
// A tab that was left open must not write its older answers over those of a newer one.
store.onChangeInOtherTab((key) => {
  if (session === null) showSessions();
  else if (session.key === key) resume(key);
});
showStart();
