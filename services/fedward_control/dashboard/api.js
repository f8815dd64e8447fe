// Calls to control. The token lasts as long as the tab.

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

async function send(address, body) {
  const headers = { Authorization: `Bearer ${token.get()}`, "Content-Type": "application/json" };
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(address, { headers, ...options }).catch(() => {
    throw new ApiError(0, "Control does not answer. Start it with “make up” or “fedward up”; this page keeps trying.");
  });
  if (!response.ok) throw new ApiError(response.status, (await response.json()).error.message);
  return response;
}

export const request = (path, body) => send(`/v1/${path}`, body);
export const get = async (path) => (await request(path)).json();
export const post = async (path, body = {}) => (await request(path, body)).json();

let openApi;

/** The label of each metric that can be charted, by name, as the OpenAPI document has them. */
export async function chartedMetrics() {
  openApi ??= send("/openapi.json").then((response) => response.json());
  const { paths, components } = await openApi.catch((error) => {
    openApi = null;
    throw error;
  });
  const choice = paths["/v1/runs/{id}/series"].get.parameters.find(({ name }) => name === "by_hospital");
  const described = components.schemas.Metrics.properties;
  return Object.fromEntries(choice.schema.anyOf[0].enum.map((name) => [name, described[name].title]));
}

export async function download(path) {
  const response = await request(path);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  URL.revokeObjectURL(link.href);
}
