import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { mismatches } from '../../../src/kubernetes/bundle/fit.ts';
import { openBundle, verifyBundle } from '../../../src/kubernetes/bundle/format.ts';
import { fullImageName, imagesIn } from '../../../src/kubernetes/bundle/image-names.ts';
import { INDEX, MEMBERS, smallBundle, spoiled } from '../../support/bundle.js';
import { Project } from '../../support/project.js';

describe('a bundle', () => {
  describe('as a file', () => {
    const good = smallBundle();
    async function read(bytes) {
      const bundle = await openBundle(join(new Project(undefined, { bundle: bytes }).folder, 'bundle'));
      await verifyBundle(bundle);
      return bundle;
    }

    it('tells where each member lies', async () => {
      const { index, members, path } = await read(good);
      assert.deepEqual(index, INDEX);
      const found = members.map(({ name, start, size }) => [
        name,
        readFileSync(path).toString('utf8', start, start + size),
      ]);
      assert.deepEqual(Object.fromEntries(found), MEMBERS);
    });

    for (const [what, bytes, message] of [
      ['a changed member', spoiled(good, 'of the masters'), /master-images.tar does not match its checksum/],
      ['a changed index', spoiled(good, '1.34.3'), /index.json does not match its checksum/],
      ['a changed header', spoiled(good, 'node-images.tar\0'), /it lacks node-images.tar/],
      [
        'a file cut short',
        good.subarray(0, good.indexOf('packages packages') + 9),
        /ends in the middle of packages.tar/,
      ],
      ['an empty file', Buffer.alloc(0), /is not a bundle/],
      ['another kind of file', Buffer.alloc(4096, 0xff), /is not a bundle/],
      ['an index without images', smallBundle({ images: undefined }), /index of the bundle .* it needs "images"/],
      ['a later format', smallBundle({ format: 2, images: undefined }), /has format 2, and this kprov reads 1/],
    ]) {
      it(`is refused for ${what}`, () => assert.rejects(read(bytes), message));
    }

    it('is refused if it is missing, or a folder', async () => {
      const { folder } = new Project();
      await assert.rejects(openBundle(join(folder, 'none')), /cannot read the bundle: ENOENT/);
      await assert.rejects(openBundle(folder), /is not a bundle/);
    });
  });

  describe('for a node', () => {
    const os = { id: 'debian', version: '13', family: 'debian', name: 'Debian 13' };
    const reasons = ({ cluster, settings, facts, containerd = 'containerd' }) =>
      mismatches(INDEX, {
        cluster: { version: '1.34.3', minor: '1.34', upgrade: null, cni: 'bridge', cni_release: null, ...cluster },
        settings: {
          kubernetes_pod_network: { cni: 'bridge' },
          kubernetes_image_repository: 'registry.k8s.io',
          kubernetes_bundle_images: ['nginx:1.29'],
          kubernetes_bundle_packages: ['tree=2.*'],
          ...settings,
        },
        facts: { os, architecture: 'amd64', ...facts },
        containerd,
      });

    it('fits by its exact version, or by its minor', () => {
      assert.deepEqual(reasons({}), []);
      assert.deepEqual(reasons({ cluster: { version: null } }), []);
    });

    for (const [needs, reason] of [
      [{ cluster: { version: '1.34.1' } }, /holds Kubernetes 1.34.3, and the cluster needs 1.34.1: kubernetes_version/],
      [{ cluster: { version: null, minor: '1.33', upgrade: { goal: '1.34.3' } } }, /one minor at a time/],
      [{ facts: { architecture: 'arm64' } }, /for debian 13 on amd64, and the host runs debian 13 on arm64/],
      [{ facts: { os: { ...os, version: '12' } } }, /the host runs debian 12/],
      [{ facts: { os: { family: 'redhat', name: 'Rocky Linux 9' } } }, /not for Rocky Linux 9/],
      [{ containerd: 'containerd.io' }, /lacks containerd.io/],
      [{ containerd: 'containerd=2.1.*' }, /lacks containerd=2.1/],
      [{ cluster: { cni: 'flannel', cni_release: { version: '0.28.9', sha256: 'ab' } } }, /manifest of flannel 0.28.9/],
      [{ settings: { kubernetes_pod_network: { cni: 'cilium' } } }, /cannot hold cilium/],
      [{ settings: { kubernetes_pod_network: { cni: { manifest: 'https://a.test/b' } } } }, /from a URL/],
      [{ settings: { kubernetes_image_repository: 'mirror.test' } }, /from registry.k8s.io, not mirror.test/],
      [{ settings: { kubernetes_bundle_images: ['redis'], kubernetes_bundle_packages: ['jq'] } }, /lacks jq, redis/],
    ]) {
      it(`does not fit ${JSON.stringify(needs)}`, () => {
        const [only, ...others] = reasons(needs);
        assert.match(only, reason);
        assert.deepEqual(others, []);
      });
    }
  });

  describe('names images', () => {
    it('as containerd does', () => {
      const digest = `@sha256:${'a'.repeat(64)}`;
      for (const [short, full] of [
        ['nginx', 'docker.io/library/nginx:latest'],
        ['nginx:1.29', 'docker.io/library/nginx:1.29'],
        ['grafana/loki:3', 'docker.io/grafana/loki:3'],
        ['index.docker.io/nginx:1', 'docker.io/library/nginx:1'],
        ['localhost/app', 'localhost/app:latest'],
        ['registry:5000/app', 'registry:5000/app:latest'],
        [`quay.io/a/b:v1${digest}`, `quay.io/a/b${digest}`],
      ])
        assert.equal(fullImageName(short), full);
    });

    it("from a manifest's containers alone", () => {
      const pod = { initContainers: [{ image: 'a' }], containers: [{ image: 'b' }, { name: 'none' }] };
      const schema = { properties: { containers: { type: 'array' }, image: 'not one' } };
      assert.deepEqual(imagesIn([{ spec: { template: { spec: pod } } }, schema]), ['a', 'b']);
    });
  });
});
