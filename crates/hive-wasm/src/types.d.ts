/** A skill's folder. Only the texts of SKILL.md, skill.json and agents/openai.yaml are read. */
export interface SkillFolder {
  /** Its name or its path. */
  folder: string;
  /** Each file's text, by its path in the folder. */
  files: Record<string, string>;
}

export interface Manifest {
  name: string;
  description: string;
  [field: string]: unknown;
}

export interface Diagnostic {
  path: string;
  line: number | null;
  severity: "error" | "warning";
  message: string;
}

export interface Match {
  name: string;
  score: number;
  /** A skill that is sure is activated, and one that is likely is listed for the model. */
  confidence: "sure" | "likely" | "faint";
  reasons: { text: string; field: string; score: number }[];
  /** The query's words that the skill lacks. */
  missing: string[];
}

export interface Routed {
  activated: string[];
  listed: string[];
  instructions: string;
}
