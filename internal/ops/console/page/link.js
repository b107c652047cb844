// The page's requests to the replica that serves it.

/** The replica has answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} text
   */
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

export class Link {
  token = "";
  /** @type {string} */
  #base;

  /** @param {string} base where the console's routes are */
  constructor(base) {
    this.#base = base;
  }

  /**
   * @param {"GET" | "POST"} method
   * @param {string[]} path
   * @param {{query?: Record<string, string>, body?: object, seconds?: number}} options
   */
  async ask(method, path, { query, body, seconds = 30 } = {}) {
    const headers = /^[!-~]+$/.test(this.token) ? { Authorization: `Bearer ${this.token}` } : undefined;
    const url = this.#base + path.map(encodeURIComponent).join("/") + (query ? `?${new URLSearchParams(query)}` : "");
    const response = await fetch(url, { method, headers, body: body && JSON.stringify(body), signal: AbortSignal.timeout(seconds * 1000) });
    if (!response.ok) throw new Refusal(response.status, await response.text());
    return response;
  }
}

/** @type {(error: unknown) => string} */
export const explain = (error) =>
  error instanceof Refusal ? error.message : "The replica did not answer that request, so it may not have been carried out.";
