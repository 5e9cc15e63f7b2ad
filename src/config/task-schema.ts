import { fields, mapOf, Type, type Static } from '../schema/types.ts';

const { Optional } = Type;

type OptionalOf<Schema extends Type.TSchema> = Type.TOptional<Schema>;

const text = (description: string): OptionalOf<Type.TString> => Optional(Type.String({ description }));
const flag = (description: string): OptionalOf<Type.TBoolean> => Optional(Type.Boolean({ description }));
const names = (description: string): OptionalOf<Type.TArray<Type.TString>> =>
  Optional(Type.Array(Type.String(), { description }));
const count = (description: string, minimum = 0): OptionalOf<Type.TInteger> =>
  Optional(Type.Integer({ description, minimum }));
const conditions = (description: string): OptionalOf<Type.TArray<Type.TString>> =>
  names(`${description} All of a list must hold.`);
const tasks = (description: string): OptionalOf<Type.TArray<Type.TObject>> =>
  Optional(Type.Array(Type.Object({}), { description }));

const IDENTIFIER = { pattern: '^[A-Za-z_]\\w*$', expected: 'a name of letters, digits and underscores' };

export const Variables = mapOf(Type.Unknown(), { description: 'Variables.' });

/** What a block, include or role entry passes down to its tasks. Each may be a template. */
export const TaskSettings = fields({
  become: flag('Run as root, or as `become_user`. With false, run as the account that logged in.'),
  become_user: text('The account to run as.'),
  check_mode: flag('With false, a command also runs in `plan`. With true, the task never changes anything.'),
  delegate_to: text('The inventory host to act on. Variables stay those of the own host.'),
  diff: flag('With true, show the diff of a file that is not world-readable. With false, show none.'),
  environment: Optional(mapOf(Type.String(), { description: 'Environment variables on the host.' })),
  ignore_errors: flag('Go on after a failure.'),
  no_log: flag('Hide all details. With false, show the output of a task that uses a secret, the secret masked.'),
  timeout: count('Seconds that each command or wait of the task may take.', 1),
});
export type TaskSettings = Static<typeof TaskSettings>;

export const Serial = Type.Array(Type.String({ pattern: '^[1-9]\\d*%?$', expected: 'a number or a percentage' }), {
  description: 'How many hosts may be inside at once. In a list, each limit lasts until that many hosts are through.',
  minItems: 1,
});

export const Drain = Type.Boolean({
  description: "Run the tasks as the cluster's rolling update, with each node that they would change drained.",
});

export const Throttle = Type.Integer({ description: 'How many hosts may run the task at once.', minimum: 0 });

export const Retries = fields({
  retries: Type.Integer({ description: 'How often to try again.', minimum: 0, default: 3 }),
  delay: Type.Number({ description: 'Seconds between tries.', minimum: 0, default: 5 }),
});

export const Hosts = Type.Array(Type.String(), { description: 'Groups, hosts or patterns.' });

const PeerNeed = fields({
  task: Type.String({ description: 'The `id` of a task or block.' }),
  hosts: Hosts,
  require: Type.Enum(['all', 'any', 'settled'], {
    description: 'Success on all of them, success on one, or just an end on all.',
    default: 'all',
  }),
});

const shared = {
  ...TaskSettings.properties,
  name: text('Shown in the output.'),
  id: text('The name that `needs` uses.'),
  needs: Optional(
    Type.Array(Type.Union([Type.String(), PeerNeed]), {
      description: 'Ids on this host replace the written order. Entries with `hosts` wait for other hosts.',
    }),
  ),
  notify: names('Handlers to run if something changes.'),
  run_once: flag('Run on the first reachable host whose `when` holds, and share the result.'),
  tags: names('For `--tags` and `--skip-tags`.'),
  throttle: Optional(Throttle),
  vars: Optional(Variables),
  when: conditions('Run only if this holds.'),
};

const looping = {
  loop: Optional(Type.Unknown({ description: 'A list. Each of its values is `item` in turn.' })),
  with_items: Optional(Type.Unknown({ description: 'As `loop`, with lists inside the list flattened.' })),
  loop_control: Optional(
    fields(
      {
        loop_var: Optional(Type.String({ description: 'The name to use in place of `item`.', ...IDENTIFIER })),
        index_var: Optional(Type.String({ description: "A name for the item's position, from 0.", ...IDENTIFIER })),
        label: Optional(Type.Unknown({ description: 'What the output shows for an item.' })),
      },
      { description: 'How the loop names and shows its items.' },
    ),
  ),
};

export const ActionKeywords = fields({
  ...shared,
  ...looping,
  args: Optional(mapOf(Type.Unknown(), { description: "More of the module's parameters." })),
  changed_when: conditions('Count the task as changed exactly if this holds.'),
  failed_when: conditions('Count the task as failed exactly if this holds.'),
  listen: names('More names by which a handler is notified.'),
  register: Optional(Type.String({ description: "A variable for the task's result.", ...IDENTIFIER })),
  until: conditions('Try again until this holds.'),
  retries: count('How often to try again. The default is 3.'),
  delay: Optional(Type.Number({ description: 'Seconds between tries. The default is 5.', minimum: 0 })),
});

export const BlockKeywords = fields(
  {
    ...shared,
    block: tasks('The tasks.'),
    rescue: tasks('Run if a task of the block fails. If they succeed, the host goes on.'),
    always: tasks('Run once the block has ended, however it did.'),
    drain: Optional(Drain),
    serial: Optional(Serial),
  },
  { instead: { loop: 'move the tasks to a file, and loop over include_tasks' } },
);

export const IncludeKeywords = fields({ ...shared, ...looping, drain: Optional(Drain), serial: Optional(Serial) });

export const MetaKeywords = fields({ name: shared.name, tags: shared.tags, when: shared.when });

export const MetaAction = Type.Enum(['flush_handlers', 'next_round', 'drained_block'], {
  description: 'Runs the handlers now, asks for another round, or stands for the block that a drain wraps.',
});

const APPLY = 'write these keywords on the include itself, which passes them to its tasks';

export const IncludeTasks = fields(
  {
    file: Type.String({ description: 'Relative to the including file.' }),
    beside: Optional(Type.Enum(['inventory'], { description: 'Makes `file` relative to the inventory instead.' })),
  },
  { description: 'Runs the tasks of another file.', instead: { apply: APPLY } },
);

export const IncludeRole = fields(
  {
    name: Type.String({ description: 'The role.' }),
    tasks_from: text('A file in its `tasks` folder other than `main.yml`.'),
  },
  {
    description: "Runs another role's tasks.",
    instead: { apply: APPLY, public: 'list the role in the inventory or as a dependency, which shares its variables' },
  },
);

export const RoleEntry = fields(
  {
    ...TaskSettings.properties,
    role: Type.String({ description: 'A folder in `roles` beside the inventory, or a role that ships with kprov.' }),
    id: shared.id,
    needs: shared.needs,
    serial: Optional(Serial),
    tags: shared.tags,
    vars: shared.vars,
    when: shared.when,
  },
  { instead: { name: 'did you mean "role"?', '*': "the role's variables go under vars" } },
);

export const RoleEntries = Type.Array(Type.Union([Type.String(), RoleEntry]), { description: 'Roles, in order.' });

/** Of a role or a task file. */
export const Name = Type.String();
