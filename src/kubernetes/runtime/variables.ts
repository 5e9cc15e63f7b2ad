import { fields, mapOf, Type } from '../../schema/types.ts';
import { ContainerdSource } from '../model/node-state.ts';
import { FreeForm, optionalText, orNull, perHost, text, Url } from '../model/schemas.ts';

const Registry = fields({
  mirrors: Type.Optional(Type.Array(Url, { description: 'Tried in order, before the registry itself.' })),
  mirrors_only: Type.Optional(Type.Boolean({ description: 'Never asks the registry itself.' })),
  ca: optionalText("The CA of the registry's certificate: PEM text, or a file on the controller."),
  plain_http: Type.Optional(Type.Boolean({ description: 'The registry has no TLS.' })),
  username: optionalText('The user for the registry.'),
  password: optionalText("That user's password or access token."),
});

export const RUNTIME_VARIABLES = {
  kubernetes_containerd_source: perHost(
    orNull(ContainerdSource),
    "Whose containerd package to install. Unset, what the host has; else the distribution's, or Docker's where that is known to be too old.",
  ),
  kubernetes_containerd_version: perHost(
    orNull(text('^v?\\d+\\.\\d+(\\.\\d+([~+-][\\w.+~-]+)?)?$', 'a version such as 2.1, 2.1.9 or 1.7.24~ds1-6+deb13u1')),
    "containerd's minor, release or whole package version. Unset, the newest at install. It is held, and a change is a rolling update.",
  ),
  kubernetes_containerd_config: perHost(
    FreeForm,
    "Merged over containerd's generated config, which has version 2 for containerd 1.7 and version 3 for 2.x. Write it for either: kprov moves the keys.",
    {},
  ),
  kubernetes_registries: perHost(
    mapOf(Registry),
    'By registry, such as `docker.io`: its `mirrors`, `ca`, `username` and `password`. See [environments](environments.md#registries).',
    {},
  ),
};
