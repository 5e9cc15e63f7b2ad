// The role's floating-address tasks with real keepalived, on lab hosts whose API servers are stand-ins.
import { eventually } from './cluster.js';
import { rolePart } from './role-part.js';

const STAND_IN = `
import http.server, ssl
class Readiness(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(int(open('/opt/api/status').read()) if self.path == '/readyz' else 404)
        self.send_header('Content-Length', '0')
        self.end_headers()
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain('/opt/api/crt', '/opt/api/key')
server = http.server.ThreadingHTTPServer(('', 6443), Readiness)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
`;

export class StandInMasters {
  constructor(lab, count) {
    this.lab = lab;
    this.hosts = Array.from({ length: count }, (_, i) => i + 1);
  }

  async start(hosts = this.hosts) {
    const script = `set -e; mkdir -p /opt/api; cd /opt/api; cat >server.py; echo 200 >status
      openssl req -x509 -newkey ed25519 -nodes -subj /CN=kubernetes -keyout key -out crt 2>/dev/null
      systemd-run --quiet python3 /opt/api/server.py`;
    await Promise.all(hosts.map((i) => this.lab.sh(i, script, { input: STAND_IN })));
    return this;
  }

  answer(i, status) {
    return this.lab.sh(i, `echo ${status} >/opt/api/next && mv /opt/api/next /opt/api/status`);
  }

  /** The first `count` hosts as masters, or those `among` them. If the last one is `joining`, the others are outside the limit. */
  project(
    vars,
    { count = this.hosts.length, among = this.hosts.slice(0, count), joining = false, restore = null } = {},
  ) {
    const masters = among.map((i) => ({ name: `h${i}`, ip: this.lab.address(i) }));
    const live = masters.map(({ name }) => name).slice(0, joining ? -1 : undefined);
    const planOf = ({ name, ip }) => [
      name,
      { role: 'master', ips: [ip], action: live.includes(name) ? 'keep' : 'join' },
    ];
    const cluster = {
      masters,
      restore,
      nodes: Object.fromEntries(masters.map(planOf)),
      live_masters: live,
      outside_limit: joining ? live : [],
    };
    return rolePart(this.lab, 'floating-ip.yml', { cluster, vars, hosts: count });
  }

  async holders(address, among = this.hosts) {
    const shown = await Promise.all(among.map((i) => this.lab.sh(i, `ip -o address show to ${address}/32`)));
    return among.filter((_, index) => shown[index] !== '');
  }

  heldBy(address, expected, among) {
    const holds = async () => (await this.holders(address, among)).join() === expected.join();
    return eventually(`exactly [${expected}] to hold ${address}`, holds, 60);
  }
}
