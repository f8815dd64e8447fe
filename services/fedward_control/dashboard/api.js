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

export async function request(path, body) {
  const headers = { Authorization: `Bearer ${token.get()}`, "Content-Type": "application/json" };
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(`/v1/${path}`, { headers, ...options }).catch(() => {
    throw new ApiError(0, "Control does not answer. Start it with “make up” or “fedward up”; this page keeps trying.");
  });
  if (!response.ok) throw new ApiError(response.status, (await response.json()).error.message);
  return response;
}

export const get = async (path) => (await request(path)).json();
export const post = async (path, body = {}) => (await request(path, body)).json();

export async function download(path) {
  const response = await request(path);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  URL.revokeObjectURL(link.href);
}
