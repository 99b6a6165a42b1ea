// For a reader to whom the page was forwarded.

const GLOSSARY = [
  ["Case", "One kernel launch with its inputs, or one whole program."],
  ["Cell", "A case built in one way, such as with one CUDA toolkit and set of flags, and run on one device."],
  ["Finding", "Results that differ or are wrong, a failure to build or run, or a hazard. It fails the run unless it is known or waived."],
  ["Hazard", "A race, an uninitialised value or an access outside a buffer, whether or not a result shows it."],
  ["Not covered", "Asked for, and not tested or not compared with anything. A run with any of this does not pass."],
  ["Baseline", "The saved results of an earlier run. A finding that it has too is known, and any other is new."],
  ["Waiver", "A written acceptance of a finding, with a reason and a last day."],
  ["Miscompile", "The compiler made wrong machine code from a right program."],
  ["Contraction", "A multiplication and an addition were fused, and so rounded once. Both results are valid."],
  ["Reference", "The CPU, standing in for a GPU. It runs PTX, the compiler’s intermediate code, so it does not test `ptxas`, which makes machine code of that."],
  ["ULP", "One step from a floating-point number to the next."],
];

const glossary = () => el("details.glossary", el("summary", "What the words on this page mean"), facts(GLOSSARY.map(([word, text]) => [word, prose(text)])));
