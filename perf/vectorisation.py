"""Which inner loops the compiler has vectorised: python -m perf.vectorisation"""

import os
import re
import sys
import tempfile

# Arithmetic, comparisons and maxima on at least four values at a time.
_WIDE = re.compile(r"= (?:tail )?(?:call|[a-z]?(?:add|sub|mul|div|cmp|and|or))\b[^<\n]*<(\d+) x ")


def main() -> None:
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty  # code from the cache cannot be inspected
        import benchmark
        from benchmark.reporting.markup import Table, as_markdown

        benchmark.run("phantom", "all", results=empty, extras=True)
        benchmark.predict("phantom", "nguyen", results=empty, max_images=1)
    rows = []
    for module in (
        sys.modules[name] for name in sorted(sys.modules) if name.startswith("methods.")
    ):
        for name, kernel in vars(module).items():
            if hasattr(kernel, "inspect_llvm") and kernel.__module__ == module.__name__:
                lanes = [*map(int, _WIDE.findall("".join(kernel.inspect_llvm().values())))]
                wide = [count for count in lanes if count >= 4]
                rows.append(
                    [f"{module.__name__}.{name}", str(len(wide)), str(max(wide, default=1))]
                )
    header = ["Kernel", "Vector operations", "Widest, in values"]
    print(as_markdown(Table("Compiled kernels", header, rows, 1)), end="")


if __name__ == "__main__":
    main()
