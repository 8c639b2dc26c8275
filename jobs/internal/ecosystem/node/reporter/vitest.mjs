// A reporter for Vitest. Releases before 3 call onFinished, those from 4 on call onTestRunEnd, and 3 calls both.
import { createRequire } from 'node:module';
const { relative, describe, writer, named } = createRequire(process.env.ERRAND_REPORT)(process.env.ERRAND_EVENTS);
const errorsOf = task => task.result?.errors ?? (task.result?.error ? [task.result.error] : []);
const account = errors => ({ message: errors[0] && describe(errors[0]).message, output: errors.map(e => describe(e).output).join('\n') });

export default class {
  onTestRunEnd(modules, errors) { this.onFinished(modules.map(module => module.task), errors); }

  onFinished(files = [], unhandled = []) {
    if (this.done) return;
    this.done = true;
    const write = writer(process.env.ERRAND_REPORT);
    const order = file => [file.filepath, file.projectName, file.meta?.typecheck].join();
    let stopped = '';
    for (const file of [...files].sort((a, b) => order(a) < order(b) ? -1 : 1)) {
      const suite = relative(file.filepath);
      // A group's failure, as in a hook, is that of each test which it kept from running.
      const visit = (task, titles, inherited) => {
        const errors = [...errorsOf(task), ...inherited];
        if (task.tasks) return task.tasks.forEach(child => visit(child, [...titles, child.name], errors));
        const state = task.result?.state ?? task.mode;
        const left = task.mode === 'skip' || task.mode === 'todo';
        const event = state === 'fail' || errors.length > errorsOf(task).length && (!left || task.result) ? 'fail' : state === 'pass' ? 'pass' : 'skip';
        if (event === 'skip' && !left && state !== 'skip') stopped = 'Vitest stopped before its last test';
        write({ ...named(suite, titles), event, ...account(errors) });
      };
      visit(file, [], []);
      if (!file.tasks.length && file.result?.state === 'fail') write({ event: 'unloaded', suite, ...account(errorsOf(file)) });
    }
    if (unhandled.length) write({ event: 'crashed', suite: 'unhandled errors', ...account([...unhandled]) });
    write({ event: 'end', message: stopped });
  }
}
