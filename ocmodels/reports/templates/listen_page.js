// What both pages need: their data, the browser's storage, and saving a table.
// Text is only ever set with textContent, so that none can turn into markup.

const data = JSON.parse(element("data").textContent);
const words = JSON.parse(element("words").textContent);

function element(id) {
  return document.getElementById(id);
}

function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function phrase(name, values) {
  return words[name].replace(/\{(\w+)\}/g, (_, key) => values[key]);
}

function hasModifier(event) {
  return event.ctrlKey || event.metaKey || event.altKey;
}

// Where the browser keeps nothing, values last as long as the tab, and the page says so.
class Store {
  constructor(prefix) {
    this.prefix = prefix;
    this.unstored = new Map();
    this.hasUnsavedWork = false;
    this.attempt(() => {
      localStorage.setItem(prefix, "");
      localStorage.removeItem(prefix);
    });
    addEventListener("beforeunload", (event) => {
      if (this.hasUnsavedWork) event.preventDefault();
    });
  }

  attempt(action) {
    try {
      action();
      return true;
    } catch {
      element("no-storage").hidden = false;
      return false;
    }
  }

  get(key) {
    if (this.unstored.has(key)) return this.unstored.get(key);
    try {
      return JSON.parse(localStorage.getItem(this.prefix + key));
    } catch {
      return null;
    }
  }

  // A value of null removes the key.
  set(key, value) {
    const isStored = this.attempt(() => {
      if (value === null) localStorage.removeItem(this.prefix + key);
      else localStorage.setItem(this.prefix + key, JSON.stringify(value));
    });
    if (isStored) {
      this.unstored.delete(key);
    } else {
      this.unstored.set(key, value);
      this.hasUnsavedWork = true;
    }
  }

  keys() {
    const keys = new Set(this.unstored.keys());
    this.attempt(() => {
      for (const key of Object.keys(localStorage)) {
        if (key.startsWith(this.prefix)) keys.add(key.slice(this.prefix.length));
      }
    });
    return [...keys].sort();
  }

  onChangeInOtherTab(action) {
    addEventListener("storage", (event) => {
      if (event.key?.startsWith(this.prefix)) action(event.key.slice(this.prefix.length));
    });
  }
}

// The apostrophe keeps a spreadsheet from running text as a formula. oc takes it off again.
function csvCell(value) {
  if (typeof value === "number") return String(value);
  const text = /^'*[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /^[\w.-]*$/.test(text) ? text : `"${text.replaceAll('"', '""')}"`;
}

function saveTable(name, rows) {
  const text = rows.map((row) => row.map(csvCell).join(",") + "\r\n").join("");
  const file = new Blob(["\ufeff", text], { type: "text/csv;charset=utf-8" });
  const download = `${name.replace(/[^\p{L}\p{N}_-]+/gu, "_")}.csv`;
  make("a", { href: URL.createObjectURL(file), download }).click();
  return download;
}
