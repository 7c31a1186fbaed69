/** A request to the API server. */
export interface ApiRequest {
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** Such as `/api/v1/namespaces/default/pods/web/log`, already escaped. */
  readonly path: string;
  /** Escaped for you. Undefined values are left out. */
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>> | undefined;
  /** Sent as JSON. */
  readonly body?: unknown;
  /** Default: `application/merge-patch+json` for PATCH, otherwise `application/json`. */
  readonly contentType?: string | undefined;
  /** Default: JSON where the server has it. */
  readonly accept?: string | undefined;
  /** Aborting rejects with the signal's reason. A write that is already on its way may still be applied. */
  readonly signal?: AbortSignal | undefined;
  /** In milliseconds, for each attempt. Default: 60,000. */
  readonly timeout?: number | undefined;
}

export interface ExactRequest extends ApiRequest {
  /** Where integers beyond 2^53 are bigints. Default: nowhere. */
  readonly exact?: "body" | "reply";
  /** Counts the reply's `bytes`. Past `most`, the request fails with `ReplyTooLargeError`. */
  readonly size?: { bytes: number; readonly most: number };
}

/** Whatever sends requests: a transport, or something that wraps one. */
export interface Requester {
  request<Reply>(request: ExactRequest): Promise<Reply>;
}

export function pathWithQuery({ path, query }: ApiRequest): string {
  if (!/^\/[\x21-\x7e]*$/.test(path)) {
    throw new TypeError(
      `${JSON.stringify(path)} is not a request path. Start it with "/" and escape its names.`,
    );
  }
  let result = path;
  let separator = path.includes("?") ? "&" : "?";
  for (const name in query) {
    const value = query[name];
    if (value === undefined) continue;
    result += `${separator}${encodeURIComponent(name)}=${encodeURIComponent(value)}`;
    separator = "&";
  }
  return result;
}
