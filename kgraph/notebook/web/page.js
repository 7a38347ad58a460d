// The explorer as the page of `kgraph serve`. The address names the view, so links and the Back button work.

async function post(query, variables) {
  const headers = {
    Authorization: `Bearer ${sessionStorage.getItem("kgraph-token")}`,
    "Content-Type": "application/json",
  };
  const response = await fetch("/graphql", { method: "POST", headers, body: JSON.stringify({ query, variables }) }).catch(
    () => Promise.reject(new Error("The server does not answer. Is `kgraph serve` still running?")),
  );
  return response.json();
}

const viewInAddress = () => Object.fromEntries(new URLSearchParams(location.search));

function putInAddress(view) {
  const search = `?${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
  if (search !== location.search) history[location.search ? "pushState" : "replaceState"](null, "", search);
}

const explorer = new Explorer(document.body, post, { page: true, onView: putInAddress });
addEventListener("popstate", () => explorer.start(viewInAddress()));
explorer.start(viewInAddress());
