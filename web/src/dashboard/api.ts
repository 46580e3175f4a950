const PATIENCE_MS = 60_000;

/** The server answered, but with an error. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Kept for this tab alone, and out of the address, so that a link can be shared without it. */
export function keepToken(token: string): void {
  if (token) sessionStorage.setItem("token", token);
  else sessionStorage.removeItem("token");
}

export function hasToken(): boolean {
  return sessionStorage.getItem("token") !== null;
}

export async function get<T>(path: string, patienceMs = PATIENCE_MS): Promise<T> {
  const token = sessionStorage.getItem("token");
  // A browser would refuse to send it, which looks like a lost server.
  if (token && /[^ -~]/.test(token)) throw new Refusal(401, "the token is wrong");
  const response = await fetch(path, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(patienceMs),
  });
  if (response.ok) return (await response.json()) as T;
  const body = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Refusal(response.status, body.error ?? response.statusText);
}
