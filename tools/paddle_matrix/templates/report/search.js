// Matches a query as `paddle-matrix known-issues` does: by some words, or as a pasted error.

const SIGNALS = [
  [/sigsegv|segmentation fault|segfault|access violation/, "sigsegv segfault segmentation fault"],
  [/sigabrt|\baborted\b|abort signal/, "sigabrt aborted"],
  [/sigfpe|floating point exception|erroneous arithmetic/, "sigfpe floating point exception"],
];
const FEWEST_WORDS_OF_AN_ERROR = 4;
const ENOUGH_OF_AN_ERROR = 0.75;

// So that `AvgPool2D` is `avg_pool2d`, and MKL-DNN is oneDNN.
const plain = (text) => text.toLowerCase().replaceAll("_", "").replace(/mkl-?dnn/g, "onednn");

// Without its numbers, paths and generated names, which differ from model to model.
function wordsOfError(text) {
  const general = text.replace(/\(at \S+\)?|\S*[/\\]\S*|\w+_\d\w*/g, " ");
  return new Set(plain(general).match(/\p{L}[\p{L}\p{N}]*/gu));
}

function withNamesOfSignal(text) {
  return `${text} ${SIGNALS.find(([pattern]) => pattern.test(text))?.[1] ?? ""}`;
}

function parseQuery(text) {
  const pasted = wordsOfError(text);
  const isPasted = pasted.size >= FEWEST_WORDS_OF_AN_ERROR;
  const signal = isPasted && SIGNALS.find(([pattern]) => pattern.test(plain(text)))?.[0];
  return {
    words: plain(text).split(/\s+/).filter(Boolean),
    isError(message) {
      if (!isPasted || !message) return false;
      if (signal && signal.test(plain(message))) return true;
      const own = wordsOfError(message);
      const shared = [...own].filter((word) => pasted.has(word)).length;
      return shared >= FEWEST_WORDS_OF_AN_ERROR && shared >= ENOUGH_OF_AN_ERROR * Math.min(own.size, pasted.size);
    },
  };
}
