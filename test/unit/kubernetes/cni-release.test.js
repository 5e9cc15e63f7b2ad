import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { imagesIn } from '../../../src/kubernetes/bundle/image-names.ts';
import { parseManifest } from '../../../src/kubernetes/clients/server-side-apply.ts';
import { imagesOfNetwork } from '../../../src/kubernetes/model/pod-networks.ts';
import { chooseCniRelease } from '../../../src/kubernetes/network/release.ts';

describe("a pod network's images", () => {
  const imagesWith = (cni, settings = {}) => imagesOfNetwork(cni, chooseCniRelease(cni, settings, undefined, []));

  for (const [cni, file] of Object.entries({ flannel: 'kube-flannel-v0.28.9.yml', calico: 'calico-v3.32.1.yaml' })) {
    it(`are those of the DaemonSet in ${cni}'s own manifest`, function () {
      const path = join(process.env.KPROV_UPSTREAM ?? '', file);
      if (!existsSync(path)) this.skip();
      const agent = parseManifest(readFileSync(path, 'utf8')).filter(({ kind }) => kind === 'DaemonSet');
      assert.deepEqual(imagesWith(cni), [...new Set(imagesIn(agent))]);
    });
  }

  it('are not guessed for any other manifest', () => {
    assert.deepEqual(imagesWith('flannel', { kubernetes_flannel_sha256: 'f'.repeat(64) }), []);
    assert.deepEqual(imagesWith('calico', { kubernetes_calico_version: '3.31.7' }), []);
    assert.deepEqual(imagesWith('bridge'), []);
  });
});
