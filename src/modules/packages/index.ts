export { aptRepository } from './apt-repository.ts';
export { deb822Repository } from './deb822-repository.ts';
export { anyPackage, apt, dnf } from './package.ts';
export { yumRepository } from './yum-repository.ts';
