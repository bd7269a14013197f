// Requests to the server, typed by its OpenAPI description.
import type { paths } from "./schema";

type Verb = "get" | "post";
type With<V extends Verb> = {
  [P in keyof paths]: paths[P] extends Record<V, object> ? P : never;
}[keyof paths];
type Part<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>;
type Inputs<O> = O extends { parameters: { path?: infer P; query?: infer Q } }
  ? Part<P> & Part<Q>
  : never;
type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : never;
type Reply<O> = O extends { responses: { 200: infer R } } ? Json<R> : never;
type Body<O> = O extends { requestBody: infer B } ? Json<B> : undefined;

/** The server answered, and said no. */
export class Refusal extends Error {}

export function get<P extends With<"get">>(path: P, inputs?: Inputs<paths[P]["get"]>) {
  return request<Reply<paths[P]["get"]>>(path, inputs ?? {});
}

export function post<P extends With<"post">>(
  path: P,
  inputs: Inputs<paths[P]["post"]>,
  body: Body<paths[P]["post"]>,
) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" } };
  return request<Reply<paths[P]["post"]>>(path, inputs, { ...options, body: JSON.stringify(body) });
}

async function request<T>(path: string, inputs: unknown, options?: RequestInit): Promise<T> {
  let address = path;
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(inputs as object)) {
    if (path.includes(`{${name}}`)) {
      address = address.replace(`{${name}}`, encodeURIComponent(String(value)));
    } else if (value != null && value !== "") {
      for (const item of [value].flat()) query.append(name, String(item));
    }
  }
  const response = await fetch(`${address}?${query}`, options).catch(() => {
    throw new Error("The viewer has stopped. Start it again with `ice view`.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(
    typeof detail === "string" ? detail : `The request failed (${response.status}).`,
  );
}
