import { sh } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';
import { TaskFailure, type Reader } from '../module.ts';
import { matchesVersion, type VersionTest } from './request.ts';

export const RPM_DATABASE = ['/var/lib/rpm', '/usr/lib/sysimage/rpm'];

/** rpm would check the signatures of installed packages again, and print an error for each whose key has expired. */
const QUERY = sh`rpm -q --nosignature`;

/** rpm's status counts the names that it does not know, so only its error messages show a database it cannot read. */
function assertAnswered({ stderr }: Exit): void {
  const error = /^error: .*|.*not found$/m.exec(stderr.toString())?.[0];
  if (error !== undefined) throw new TaskFailure(`rpm cannot say what is installed: ${error}`);
}

/** The installed versions, as `[epoch:]version-release`. A key is a name, or any longer form that rpm knows. */
export const rpmVersions: Reader<string, string[]> = {
  paths: () => RPM_DATABASE,
  script: (names) => sh`${QUERY} --qf '= %{NAME} %{ARCH} %{EVR}\n' -- ${names}; true`,
  parse(output, names) {
    assertAnswered(output);
    const rows = [...output.stdout.toString().matchAll(/^= (\S+) (\S+) (\S+)$/gm)].map(
      ([, name = '', architecture = '', version = '']) => {
        const forms = [name, ...spellings(version).map((spelling) => `${name}-${spelling}`)];
        return { version, forms: forms.flatMap((form) => [form, `${form}.${architecture}`]) };
      },
    );
    return names.map((name) => rows.filter(({ forms }) => forms.includes(name)).map(({ version }) => version));
  },
};

/** Whether an installed package provides the name, which is all that `dnf install` asks of it. */
export const rpmProvided: Reader<string, boolean> = {
  paths: () => RPM_DATABASE,
  script: (names) => sh`${QUERY} --whatprovides -- ${names}; true`,
  parse(output, names) {
    assertAnswered(output);
    return names.map((name) => !output.stdout.includes(`no package provides ${name}\n`));
  },
};

/** dnf lets a version go without its epoch, its release or both. */
function spellings(version: string): string[] {
  return [version, version.replace(/^\d+:/, '')].flatMap((form) => [form, form.replace(/-[^-]*$/, '')]);
}

export const matchesRpmVersion: VersionTest = (wanted, installed) =>
  spellings(installed).some((spelling) => matchesVersion(wanted, spelling));
