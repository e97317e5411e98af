const key = "retake.token";
let fromLink: string | null = null;

/** Moves the link's token out of the address, so that a copied link holds none. */
export function adoptToken(): void {
  fromLink = new URLSearchParams(location.search).get("token");
  if (!fromLink) return;
  localStorage.setItem(key, fromLink);
  history.replaceState(null, "", location.pathname + location.hash);
}

export function token(): string | null {
  return localStorage.getItem(key) ?? fromLink;
}
