// The component that the page takes from DSH, which calls it unstable.
declare module "@deepseek-ai/dsh-client-ui-primitives" {
  import type { ReactNode } from "react";

  /** A memoised component. `type` is the function inside. */
  export const MarkdownText: { type(props: { text: string; labels: object; variant: "compact" }): ReactNode };
}

// The installer inlines a style sheet as its text.
declare module "*.css" {
  const text: string;
  export default text;
}
