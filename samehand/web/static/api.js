// The HTTP API, and the addresses of views. All are relative, so the page works under a proxy's prefix.

function encode(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values]
      .flat()
      .filter(Boolean)
      .map((value) => [name, value]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export const apiUrl = (path, parameters = {}) => `api/${path}${encode(parameters)}`;
export const address = (view, parameters = {}) => `#/${view}${encode(parameters)}`;
export const pictureUrl = (id, kind, parameters) => apiUrl(`pages/${encodeURIComponent(id)}/${kind}`, parameters);

export const writerPath = (id) => `writers/${encodeURIComponent(id)}`;
export const redraw = () => dispatchEvent(new HashChangeEvent("hashchange"));

export function go(view, parameters) {
  location.hash = address(view, parameters);
}

/** The response, if it is a success. */
export async function respond(url, options) {
  const response = await fetch(url, options).catch((error) => {
    throw error.name === "AbortError"
      ? error
      : new Error("The server does not answer. Is samehand serve still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const message = body.error ?? `The server answered ${response.status} ${response.statusText}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

const request = async (url, options) => (await respond(url, options)).json();

export const get = (path, parameters, signal) => request(apiUrl(path, parameters), { signal });

const [MAX_RECALLED, RECALL_MS] = [12, 120_000];
const recalled = new Map();

/** `get`, for what is slow to work out. Paging on and going Back have the same answer, until anything is posted. */
export async function recall(path, parameters, signal) {
  const url = apiUrl(path, parameters);
  if (!(recalled.get(url)?.until > Date.now())) {
    recalled.set(url, { answer: await request(url, { signal }), until: Date.now() + RECALL_MS });
  }
  const { answer } = recalled.get(url);
  if (recalled.size > MAX_RECALLED) recalled.delete(recalled.keys().next().value);
  return answer;
}

export const forget = () => recalled.clear();

export function post(path, body = {}, signal) {
  const json = !(body instanceof FormData) && {
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json" },
  };
  return request(apiUrl(path), { method: "POST", body, signal, ...json }).finally(forget);
}

/** What this server allows: filled in once, before the first view is drawn. */
export const server = { read_only: true, largest_upload: Infinity };

export function formOf(name, files) {
  const form = new FormData();
  for (const file of files) {
    if (file.size > server.largest_upload) {
      throw new Error(`${file.name}: larger than the ${server.largest_upload / 2 ** 20} MB that this server takes.`);
    }
    form.append(name, file, file.name);
  }
  return form;
}
