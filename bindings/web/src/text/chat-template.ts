import { Interpreter, Template } from "@huggingface/jinja";

let fuel = 0;

// Templates come from downloaded files, and the library sets no limit on their work.
const evaluate = Reflect.get(Interpreter.prototype, "evaluate");
Interpreter.prototype.evaluate = function (statement, environment) {
  if (--fuel < 0) throw new Error("it does not finish");
  return evaluate.call(this, statement, environment);
};

let latest: { source: string; template: Template } | undefined;

export function renderTemplate(source: string, variables: string, mostSteps: number): string {
  if (latest?.source !== source) latest = { source, template: new Template(source) };
  fuel = mostSteps;
  return latest.template.render(JSON.parse(variables) as Record<string, unknown>);
}
