const ASK_THE_HOST = 'ask with a command task that has check_mode: false and changed_when: false';

/** Ansible's keywords and modules that kprov lacks, each with the kprov way to write it. */
export const ANSIBLE_ONLY: ReadonlyMap<string, string> = new Map([
  ['action', 'write the module as the key: "command: ..."'],
  ['add_host', 'list the host in the inventory'],
  ['any_errors_fatal', 'put the tasks in a block with serial, which stops at the first failure'],
  ['apt_key', "give the key as deb822_repository's signed_by"],
  ['async', 'every command already outlives the connection; set timeout, and use needs to run tasks side by side'],
  ['become_flags', 'kprov runs sudo once, when it logs in; use become_user'],
  ['become_method', 'kprov uses sudo when the account is not root; remove this'],
  ['collections', "use kprov's modules by their short names, or add one in modules/ beside the inventory"],
  ['connection', 'every task runs over SSH on a host of the inventory; use delegate_to'],
  ['delegate_facts', 'set the fact on its own host, and read it through hostvars'],
  ['dpkg_selections', "use package's hold"],
  ['gather_facts', 'facts are always there, as facts.os.id, facts.cpus and so on'],
  ['group_by', 'list the group in the inventory, or test the fact in when'],
  ['ignore_unreachable', 'an unreachable host blocks only what needs it; use "require: settled" in needs'],
  ['include', 'use include_tasks'],
  ['include_vars', "put the variables in the role's defaults or vars, or in group_vars or host_vars"],
  ['k8s', 'use kubernetes_manifest'],
  ['local_action', 'no task runs on the controller; read its files with copy, template or !file, and run !cmd'],
  ['module_defaults', 'repeat the parameters, or share them with a YAML anchor'],
  ['package_facts', ASK_THE_HOST],
  ['pause', 'wait for a condition, with wait_for or until'],
  ['ping', 'kprov logs in to every host anyway; try "kprov exec INVENTORY all -- true"'],
  ['poll', 'set timeout, and use needs to run tasks side by side'],
  ['raw', 'use shell, which needs no Python either'],
  ['remote_user', 'set ssh.user in the inventory, or use become_user'],
  ['service_facts', ASK_THE_HOST],
  ['setup', 'facts are always there, as facts.os.id, facts.cpus and so on'],
  ['sudo', 'use become'],
  ['synchronize', 'use copy, which takes folders and sends only what differs'],
  ['wait_for_connection', 'reboot waits for the host by itself'],
  ['with_dict', 'write loop: "{{ dict2items NAME }}"'],
  ['with_fileglob', 'give copy the folder, or list the files in loop'],
  ['with_file', 'give copy the file as src, or read it into a variable with !file'],
  ['with_flattened', 'use with_items'],
  ['with_first_found', 'choose the name in a variable, or use one task with when for each file'],
  ['with_indexed_items', 'use loop with loop_control.index_var'],
  ['with_inventory_hostnames', 'write loop: "{{ groups.NAME }}"'],
  ['with_lines', 'register a command, and loop over its stdout_lines'],
  ['with_list', 'use loop'],
  ['with_nested', 'loop over include_tasks with loop_control.loop_var, and loop again inside it'],
  ['with_sequence', 'write loop: "{{ range 1 5 }}"'],
  ['with_subelements', 'loop over include_tasks with loop_control.loop_var, and loop again inside it'],
  ['with_together', 'write one list of maps, and use loop'],
]);

const setting = (name: string, ...variables: string[]): [string, string][] =>
  variables.map((variable) => [`ansible_${variable}`, `in the inventory, set ${name}`]);

/** In Ansible these variables configure the connection. Taken for ordinary ones, they would silently do nothing. */
export const CONNECTION_VARIABLES: ReadonlyMap<string, string> = new Map([
  ...setting('address', 'host', 'ssh_host'),
  ...setting('ssh.user', 'user', 'ssh_user'),
  ...setting('ssh.port', 'port', 'ssh_port'),
  ...setting('ssh.password', 'password', 'ssh_pass', 'ssh_password'),
  ...setting('ssh.sudo_password', 'become_password', 'become_pass', 'sudo_pass'),
  ...setting('ssh.key', 'ssh_private_key_file', 'private_key_file'),
  ...setting('ssh.jump, or use ~/.ssh/config', 'ssh_common_args', 'ssh_extra_args', 'ssh_args'),
  ...setting('ssh.host_keys', 'host_key_checking', 'ssh_host_key_checking'),
  ...setting('ssh.client', 'connection'),
  ['ansible_become', 'tasks run as root unless they say "become: false"; remove this'],
  ['ansible_become_method', 'kprov uses sudo when the account is not root; remove this'],
  ['ansible_become_user', 'set become_user on the role entry or the task'],
  ['ansible_python_interpreter', 'hosts need no Python; remove this'],
]);

/** `ansible.builtin.copy` is `copy`. */
export function withoutCollection(name: string): string {
  return name.replace(/^(ansible\.(builtin|legacy|posix)|community\.general|kubernetes\.core)\./, '');
}
