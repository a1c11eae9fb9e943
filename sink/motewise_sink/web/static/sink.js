// Speaking to the sink.

const TIMEOUT_MS = 15_000;
const TOKEN = "motewise token";

export class Refused extends Error {}
export class NeedsToken extends Refused {}
export class NoReply extends Error {}

export async function ask(path, { body, timeoutMs = TIMEOUT_MS, token = localStorage.getItem(TOKEN) } = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const request = { headers, signal: AbortSignal.timeout(timeoutMs) };
  if (body) {
    headers["Content-Type"] = "application/json";
    Object.assign(request, { method: "POST", body: JSON.stringify(body) });
  }
  let response, reply;
  try {
    response = await fetch(`api/${path}`, request);
    reply = await response.json();
  } catch {
    throw new NoReply("the sink did not answer");
  }
  if (response.ok) return reply;
  throw new (response.status === 401 ? NeedsToken : response.status < 500 ? Refused : NoReply)(reply.text);
}

// Keeps it only if the sink takes it, so that a wrong one never replaces a good one.
export async function offerToken(text) {
  const token = text.replace(/[^!-~]/g, "");
  await ask("token", { body: {}, token });
  localStorage.setItem(TOKEN, token);
}
