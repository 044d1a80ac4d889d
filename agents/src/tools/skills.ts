// Reads the skills in folders of NAME/SKILL.md.

import { basename, dirname, join } from "node:path";
import { Skill } from "@strands-agents/sdk/vended-plugins/skills";
import { listFolder, readText } from "../base/files.js";
import { codeOf, messageOf } from "../base/text.js";

function isSkillFile(name: string): boolean {
  return name.toLowerCase() === "skill.md";
}

/** Undefined for an ordinary file beside the skills, such as a README. */
function readSkill(path: string): Skill | undefined {
  let names: string[];
  try {
    names = listFolder(path);
  } catch (error) {
    if (codeOf(error) !== "ENOTDIR") throw error;
    if (isSkillFile(basename(path))) throw new Error("it must be in a folder of its own, as NAME/SKILL.md");
    return undefined;
  }
  const name = names.find(isSkillFile);
  if (!name) throw new Error("it has no SKILL.md");
  return Skill.fromContent(readText(join(path, name)) ?? "", { path });
}

/** Of two with one name, that in the later folder wins. What is wrong with one is added to `problems`. */
export function skillsIn(folders: string[], problems: string[]): Skill[] {
  const skills = new Map<string, Skill>();
  for (const path of folders.flatMap((folder) => listFolder(folder).map((name) => join(folder, name)))) {
    try {
      const skill = readSkill(path);
      if (!skill) continue;
      const other = skills.get(skill.name)?.path;
      if (other && dirname(other) === dirname(path))
        throw new Error(`${other} has the name ${skill.name} too; rename one`);
      skills.set(skill.name, skill);
    } catch (error) {
      problems.push(`The skill ${path} cannot be used: ${messageOf(error)}`);
    }
  }
  return [...skills.values()];
}
