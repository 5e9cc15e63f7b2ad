import { dirname, join } from 'node:path';
import { loadProject, type Project } from './config/project.ts';
import { validate } from './engine/validate/validate.ts';
import { builtInModules } from './built-in-modules.ts';

/** A project with a mistake goes no further than to have its other mistakes found. */
export async function load(inventory: string, options: { var?: string[] | undefined }): Promise<Project> {
  // This file runs as part of a bundle in dist/, which sits beside roles/.
  const builtInRoles = join(dirname(import.meta.dirname), 'roles');
  const project = await loadProject({ inventory, overrides: options.var ?? [], builtInModules, builtInRoles });
  if (!project.problems.isEmpty) validate(project, {});
  return project;
}
