import { fields, Type } from '../../schema/types.ts';
import { described, optionalText, orNull, perHost, text, Url } from '../model/schemas.ts';

const ProxySetting = fields({
  url: described(Url, 'Such as http://proxy.example.com:3128.'),
  username: optionalText('The user for the proxy.'),
  password: optionalText("That user's password."),
  no_proxy: Type.Optional(
    Type.Array(text('^[\\w.:/-]+$', 'one name, domain, address or range, without *'), {
      description: "What is reached directly, besides the cluster's own names and addresses.",
    }),
  ),
});

export const REPOSITORY_VARIABLES = {
  kubernetes_repository_url: perHost(
    Url,
    'The package repositories. `/v1.34/deb/` or `/v1.34/rpm/` is added to it.',
    'https://pkgs.k8s.io/core:/stable:',
  ),
  kubernetes_repository_key_url: perHost(
    orNull(Url),
    'The signing key of the package repositories. Unset, the one in the repository. A copy that lasts longer is taken from another minor.',
  ),
  kubernetes_docker_repository_url: perHost(
    Url,
    "Docker's repositories. The distribution is added to it, such as `/debian` or `/rhel`.",
    'https://download.docker.com/linux',
  ),
  kubernetes_docker_repository_key_url: perHost(
    orNull(Url),
    "The signing key of Docker's repository. Unset, the one in the repository.",
  ),
};

export const HOST_VARIABLES = {
  ...REPOSITORY_VARIABLES,
  kubernetes_http_proxy: perHost(
    orNull(ProxySetting),
    'The proxy for packages, downloads and images: `{ url, username, password, no_proxy }`.',
  ),
  kubernetes_selinux: perHost(
    orNull(Type.Enum(['permissive', 'keep'])),
    'What to do where SELinux is enforcing. Unset, such a host is refused.',
  ),
  kubernetes_firewall: perHost(
    orNull(Type.Enum(['disabled', 'keep'])),
    'What to do where firewalld or ufw is on. Unset, such a host is refused.',
  ),
  kubernetes_allow_reboot: perHost(
    Type.Boolean(),
    'Lets kprov reboot a Raspberry Pi to turn its memory cgroup on.',
    false,
  ),
};
