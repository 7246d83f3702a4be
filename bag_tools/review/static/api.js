// Talks to the server. Every address is relative, and so carries the page's token.

const GONE =
  "The server does not answer. What was saved is safe. Start ovood review again, and open the address that it prints.";

export async function call(path, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(path, options).catch(() => {
    throw new Error(GONE);
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Runs one call at a time. Of those that come meanwhile, only the last is kept.
export function latestOnly(work, onError) {
  let busy = false;
  let again = false;
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    while (again) {
      again = false;
      await work().catch(onError);
    }
    busy = false;
  };
}

export const byId = (id) => document.getElementById(id);

// Only for the server's templates, which escape all text.
export function parse(html) {
  const holder = document.createElement("div");
  holder.innerHTML = html;
  return holder;
}

export const loaded = (element) =>
  Promise.allSettled([...element.querySelectorAll("img")].map((image) => image.decode()));
