// The explorer as an anywidget.

function render({ model, el }) {
  const waiting = new Map();
  const receive = ({ id, response }) => {
    waiting.get(id)?.(response);
    waiting.delete(id);
  };
  const send = (query, variables) =>
    new Promise((resolve) => {
      const id = Math.random().toString(36); // Several views may share one model.
      waiting.set(id, resolve);
      model.send({ id, query, variables });
    });
  const onSelect = (id) => {
    model.set("_selected", id);
    model.save_changes();
  };
  model.on("msg:custom", receive);
  const explorer = new Explorer(el, send, { onSelect });
  explorer.start(model.get("_start"));
  return () => {
    model.off("msg:custom", receive);
    explorer.drawing.dispose();
  };
}

export default { render };
