// DSH supplies these at run time and ships no declarations with its executable.
declare module "@deepseek-ai/*";

// The installer inlines a style sheet as its text.
declare module "*.css" {
  const text: string;
  export default text;
}
