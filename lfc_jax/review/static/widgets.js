// The ways to give an answer. A form in forms.py names one of WIDGETS, and gives its settings.
//
// A widget is a function of those settings and of `submit`, which saves an answer. It returns
//   element: its controls;
//   show(hint, content): called for each item, with the form's hint (null if the crowd's answers
//     are hidden) and the element that holds the text or the image, on which it may draw;
//   press(key): whether it has used a key that was pressed outside any field.
"use strict";

// Strings among the children become text, and never markup.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function captionOf({ name, key }) {
  return [key ? make("kbd", {}, key) : "", make("bdi", {}, name)];
}

function buttonsFor(choices, pick) {
  return choices.map((choice, k) =>
    make("button", { type: "button", onclick: () => pick(k) }, ...captionOf(choice)),
  );
}

// A list of choices that keys pick. If some have no key, a field finds them by name.
function chooser(choices, controls, pick) {
  const list = make("div", { className: "choices" }, ...controls);
  const names = choices.map(({ name }) => name.toLowerCase());
  const field = make("input", {
    type: "search",
    placeholder: "Press / to find a class, and Enter to choose it",
    ariaLabel: "Find a class",
    hidden: choices.every(({ key }) => key),
  });
  let found = -1;

  function filter(text) {
    field.value = text;
    const wanted = text.trim().toLowerCase();
    const tests = [
      (name, k) => choices[k].name === text.trim(),
      (name) => name === wanted,
      (name) => name.startsWith(wanted),
      (name) => name.includes(wanted),
    ];
    found = wanted ? (tests.map((test) => names.findIndex(test)).find((k) => k >= 0) ?? -1) : -1;
    controls.forEach((control, k) => {
      control.hidden = !names[k].includes(wanted);
      control.classList.toggle("found", k === found);
    });
  }

  field.oninput = () => filter(field.value);
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (found < 0) return;
    const chosen = found;
    filter("");
    field.blur();
    pick(chosen);
  };
  return {
    element: make("div", {}, field, list),
    reset: () => field.value && filter(""),
    press(key) {
      const k = choices.findIndex((choice) => choice.key === key);
      if (k >= 0) pick(k);
      else if (key === "/" && !field.hidden) field.focus();
      else return false;
      return true;
    },
  };
}

const WIDGETS = {
  choice({ choices }, submit) {
    const buttons = buttonsFor(choices, submit);
    const { element, reset, press } = chooser(choices, buttons, submit);
    function show(hint) {
      reset();
      buttons.forEach((button, k) => button.classList.toggle("crowd", k === hint));
    }
    return { element, show, press };
  },

  ticks({ choices }, submit) {
    const boxes = choices.map(() => make("input", { type: "checkbox", onchange: describe }));
    const labels = choices.map((choice, k) => make("label", {}, boxes[k], ...captionOf(choice)));
    const list = chooser(choices, labels, (k) => boxes[k].click());
    const ticked = () => boxes.flatMap((box, k) => (box.checked ? [k] : []));
    const words = make("span");
    const save = make("button", { type: "button", className: "save" }, make("kbd", {}, "Enter"), words);
    save.onclick = () => submit(ticked());
    function describe() {
      const n = ticked().length;
      words.textContent = n ? `Save ${n} ${n > 1 ? "classes" : "class"}` : "Save: no class is true";
    }
    return {
      element: make("div", {}, list.element, save),
      show(hint) {
        list.reset();
        boxes.forEach((box, k) => (box.checked = hint?.includes(k) ?? false));
        describe();
      },
      press(key) {
        if (key !== "enter") return list.press(key);
        save.click();
        return true;
      },
    };
  },

  number({ choices }, submit) {
    const pick = (k) => submit(choices[k].name);
    const hasKeys = choices.some(({ key }) => key);
    const field = make("input", {
      type: "text",
      autocomplete: "off",
      ariaLabel: "The true rating",
      placeholder: hasKeys ? "Press / for another number" : "Type a number",
    });
    const save = make("button", { className: "save" }, make("kbd", {}, "Enter"), "Save");
    const form = make("form", {}, field, save);
    form.onsubmit = (event) => {
      event.preventDefault();
      if (field.value.trim()) submit(field.value);
    };
    // No number holds these letters, so they skip and undo from within the field too.
    field.dataset.passes = "su";
    const points = make("div", { className: "choices points" }, ...buttonsFor(choices, pick));
    return {
      element: make("div", {}, points, form),
      show: () => (field.value = ""),
      press(key) {
        const k = choices.findIndex((choice) => choice.key === key);
        if (k >= 0) pick(k);
        else if (key === "/") field.focus();
        else if (!hasKeys && /^[\d.+-]$/.test(key)) {
          field.focus();
          field.value += key;
        } else return false;
        return true;
      },
    };
  },
};
