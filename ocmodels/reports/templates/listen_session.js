// One listener's way through the test: their own order, and their answers so far.

const MIN_ITEMS_BEFORE_REPEAT = 5;

function shuffled(items) {
  const result = [...items];
  for (let last = result.length - 1; last > 0; last--) {
    const other = Math.floor(Math.random() * (last + 1));
    [result[last], result[other]] = [result[other], result[last]];
  }
  return result;
}

// A repeat comes some items after its first presentation, so that the answer is not remembered.
function presentationOrder(recordings, repeats) {
  const repeated = new Set(repeats);
  const order = shuffled(recordings);
  const once = order.filter((recording) => !repeated.has(recording));
  const gap = Math.min(MIN_ITEMS_BEFORE_REPEAT, once.length);
  const ending = once.slice(once.length - gap);
  const result = [...shuffled(order.filter((item) => !ending.includes(item))), ...ending];
  for (const recording of result.filter((item) => repeated.has(item))) {
    const latest = result.length;
    const earliest = Math.min(result.indexOf(recording) + 1 + MIN_ITEMS_BEFORE_REPEAT, latest);
    result.splice(earliest + Math.floor(Math.random() * (latest - earliest + 1)), 0, recording);
  }
  return result;
}

const store = new Store(`oc-listen:${data.id}:`);

class Session {
  static key(listener) {
    return listener.toLowerCase();
  }

  static start(listener) {
    const order = [...shuffled(data.practice), ...presentationOrder(data.recordings, data.repeats)];
    const session = new Session({ listener, order, answers: [] });
    session.keep();
    return session;
  }

  static find(key) {
    const stored = store.get(key);
    return stored ? new Session(stored) : null;
  }

  static all() {
    return store.keys().map(Session.find).filter(Boolean);
  }

  constructor({ listener, order, answers }) {
    Object.assign(this, { listener, order, answers });
  }

  get key() {
    return Session.key(this.listener);
  }

  get recording() {
    return this.order[this.answers.length];
  }

  get isPractising() {
    return this.answers.length < data.practice.length;
  }

  get isFinished() {
    return this.answers.length === this.order.length;
  }

  get rated() {
    return Math.max(this.answers.length - data.practice.length, 0);
  }

  get total() {
    return this.order.length - data.practice.length;
  }

  // One value for each scale.
  answer(values) {
    this.answers.push(values);
    this.keep();
  }

  keep() {
    store.set(this.key, this);
  }

  table() {
    const rows = [["listener", "recording", "scale", "value"]];
    for (let place = data.practice.length; place < this.answers.length; place++) {
      data.scales.forEach((scale, number) => {
        rows.push([this.listener, this.order[place], scale.name, this.answers[place][number]]);
      });
    }
    return rows;
  }
}
