// Requests to the server, typed by its OpenAPI description.
import type { paths } from "./schema";

type Readable = { [P in keyof paths]: paths[P] extends { get: object } ? P : never }[keyof paths];
type Get<P extends Readable> = paths[P]["get"];
type Part<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>;
type Inputs<P extends Readable> = Part<Get<P>["parameters"]["path"]> &
  Part<Get<P>["parameters"]["query"]>;
type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : never;
type Reply<P extends Readable> = Json<Get<P>["responses"][200]>;

/** The server answered, and said no. */
export class Refusal extends Error {}

export function get<P extends Readable>(path: P, inputs?: Inputs<P>): Promise<Reply<P>> {
  let address: string = path;
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(inputs ?? {})) {
    if (path.includes(`{${name}}`)) {
      address = address.replace(`{${name}}`, encodeURIComponent(String(value)));
    } else if (value != null && value !== "") {
      for (const item of [value].flat()) query.append(name, String(item));
    }
  }
  return request(`${address}?${query}`);
}

export async function request<T>(address: string, options?: RequestInit): Promise<T> {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The viewer has stopped. Start it again with `ice view`.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(
    typeof detail === "string" ? detail : `The request failed (${response.status}).`,
  );
}
