export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export async function get(path, query, signal) {
  return (await send(address(`/api${path}`, query), { signal })).json();
}

export const post = (path, body = {}) => submit("POST", path, body);
export const patch = (path, body) => submit("PATCH", path, body);
export const remove = (path) => send(`/api${path}`, { method: "DELETE" });

async function submit(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await send(`/api${path}`, { method, headers, body: JSON.stringify(body) })).json();
}

// Fetched rather than linked to, so that a refusal is shown instead of being saved as the file.
export async function download(path) {
  const response = await send(`/api${path}`);
  const link = document.createElement("a");
  link.download = /filename="(.*)"/.exec(response.headers.get("Content-Disposition"))[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export async function send(url, options) {
  let response;
  try {
    response = await fetch(url, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ApiError(0, "The dbstar server can't be reached. Check that it is running, then try again.");
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail ?? `The server answered with status ${response.status}.`);
}
