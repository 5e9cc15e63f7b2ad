import { sh } from '../../remote/script.ts';
import type { Exit, Request } from '../../remote/shell.ts';
import { commandFailure } from './command-failure.ts';

const FILE = sh`"$KPROV_STATE/drained-v1"`;
const WRITE_SECONDS = 120;

/** Part of the login's script. */
export const READ_DRAIN_RECORD = sh`[ ! -e ${FILE} ] || echo drained`;

/**
 * An empty file on the host, from the first change in a block with `drain` until the tasks after the block have
 * succeeded. Without it, a later run that finds nothing to change in the block would never run those tasks.
 */
export class DrainRecord {
  exists: boolean;

  /** `listing` holds the output of `READ_DRAIN_RECORD`. */
  constructor(
    listing: string,
    private readonly run: (request: Request) => Promise<Exit>,
  ) {
    this.exists = /^drained$/m.test(listing);
  }

  async write(): Promise<void> {
    if (this.exists) return;
    const script = sh`mkdir -p "$KPROV_STATE" && : >${FILE} && sync -d ${FILE} "$KPROV_STATE"`;
    const exit = await this.run({ script, timeout: WRITE_SECONDS });
    if (exit.status !== 0) throw commandFailure('recording that the host is drained', exit);
    this.exists = true;
  }

  /** A plan only forgets it. If it cannot be removed, the next run drains the host once more. */
  async remove(isApply: boolean): Promise<void> {
    if (this.exists && isApply)
      await this.run({ script: sh`rm -f ${FILE}`, timeout: WRITE_SECONDS }).catch(() => undefined);
    this.exists = false;
  }
}
