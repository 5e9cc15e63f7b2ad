import { Worker } from 'node:worker_threads';
import { EXIT } from './exit.ts';

const SIGNALS = ['SIGINT', 'SIGTERM'];
/** How long kprov gets to end in good order. */
const GRACE_MS = 5000;

/**
 * A listener replaces Node's own handling of a signal, and never runs while the main thread is busy, as in a user's
 * module that loops. So this thread listens too, and ends the process after the grace period or at a second signal.
 *
 * Node offers signals only to the main thread, hence the internal module. Running a script with `breakOnSigint` puts
 * Node's own handler back, which restores the terminal's modes before the process dies.
 */
const WATCHDOG = `
const signals = ${JSON.stringify(SIGNALS)};
function die() {
  process.removeAllListeners('SIGINT');
  require('node:vm').runInThisContext('', { breakOnSigint: true });
  process.kill(process.pid, 'SIGINT');
  setTimeout(() => process.kill(process.pid, 'SIGKILL'), 1000);
}
function end() {
  const eraseProgress = require('node:tty').isatty(2) ? '\\r\\x1b[J' : '';
  const notice = 'kprov: interrupted while busy; commands may still run on the hosts, and the next apply waits for them';
  // The write may block for ever, on a pipe that nobody reads.
  require('node:fs').write(2, eraseProgress + notice + '\\n', die);
  setTimeout(die, 500);
}
let timer;
for (const signal of signals) {
  require('internal/process/signal').startListeningIfSignal(signal);
  process.on(signal, () => {
    clearTimeout(timer);
    timer = setTimeout(end, timer ? 200 : ${GRACE_MS});
  });
}
setInterval(() => {}, 2 ** 30);
`;

/** Calls `stop` at Ctrl-C or SIGTERM. If the process has not ended soon after that, it is ended by force. */
export function onInterrupt(stop: () => void): void {
  for (const signal of SIGNALS) process.once(signal, stop);
  // A controller that cannot start the thread still has the listeners.
  new Worker(WATCHDOG, { eval: true, env: {}, execArgv: ['--expose-internals'], stdout: true, stderr: true })
    .on('error', () => undefined)
    .unref();
}

/** For a command that has nothing to report when it is interrupted. Exiting removes its temporary files. */
export function exitOnInterrupt(): void {
  onInterrupt(() => process.exit(EXIT.interrupted));
}
