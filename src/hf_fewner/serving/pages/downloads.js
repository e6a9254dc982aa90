// The tagged file, the model and the labels. Labelling can go on while they are made.
import { download } from "./api.js";
import { openDialog } from "./dialogs.js";
import { $, number, onClick, onKeys } from "./dom.js";
import { complain, resolve } from "./notices.js";
import { change, onState, state } from "./state.js";

const stem = (name) => name.replace(/(\.\w+)?(\.(gz|bz2|xz|zip))?$/, "");

let awaitsTagged = false;
let isSaving = false;

export const showDownloads = () => openDialog($("download-dialog"));

async function attempt(topic, task) {
  try {
    await task();
    resolve(topic);
  } catch (error) {
    complain(topic, error.message);
  }
  draw();
}

function draw() {
  if (!state.learns) return;
  const { tagged, pool, types } = state;
  if (awaitsTagged && (!tagged || tagged.suffix || tagged.error)) {
    awaitsTagged = false;
    if (tagged?.error) complain("tagged", `The tagged file could not be made: ${tagged.error}`);
    else if (tagged) attempt("tagged", () => download("page/tagged", `${stem(pool.name)}-tagged${tagged.suffix}`));
  }
  const isTagging = Boolean(tagged && !tagged.suffix && !tagged.error);
  const about = pool ? `All of ${pool.name}, with your lessons' marks and the model's for the rest.` : "Open a file first.";
  $("tagged-note").textContent = isTagging ? `Tagging: ${number(tagged.done)} of ${number(tagged.total)}. You can go on labelling.` : about;
  Object.assign($("tagging"), { hidden: !isTagging }, isTagging && { max: tagged.total, value: tagged.done });
  $("stop-tagging").hidden = !isTagging;
  $("model-note").textContent = isSaving ? "Saving…" : "A zipped folder. Unzip it for fewner predict, serve and hf_fewner.load.";
  $("get-tagged").disabled = !pool || !types.length;
  $("get-model").disabled = !types.length;
  $("get-labels").disabled = !state.lessons;
}

onClick($("get-tagged"), () => attempt("tagged", () => change("POST", "tagged").then(() => (awaitsTagged = true))));
onClick($("stop-tagging"), () => attempt("tagged", () => change("DELETE", "tagged")));
onClick($("get-labels"), () => attempt("labels", () => download("page/labels", `${stem(state.file)}-labels.jsonl`)));
onClick($("get-model"), () => {
  if (isSaving) return;
  isSaving = true;
  draw();
  attempt("model", () => download("page/model", `${stem(state.file)}-model.zip`).finally(() => (isSaving = false)));
});
onKeys($("download-dialog"), { 1: () => $("get-tagged").click(), 2: () => $("get-model").click(), 3: () => $("get-labels").click() });
onState(draw);
