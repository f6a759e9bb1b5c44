"""Random Java methods in the form of the corpus, which nest statements as nobody thought to."""
import random


class MethodMaker:
    def __init__(self, seed: int):
        self.random = random.Random(seed)
        self.names = 0

    def pick(self, *forms: str, **parts: object) -> str:
        """One of the forms, with <e> a new number, <c> a condition, <v> a variable and <n> a constant."""
        makers = {"e": self.number, "c": self.condition, "v": lambda: self.random.choice("abxy"),
                  "n": lambda: str(self.random.choice([0, 1, 2, 3, 5, 7, 100]))} | parts
        first, *rest = self.random.choice(forms).split("<")
        for piece in rest:
            name, closed, tail = piece.partition(">")
            made = makers.get(name) if closed else None
            first += "<" + piece if made is None else (made() if callable(made) else made) + tail
        return first

    def number(self) -> str:
        if self.random.random() < 0.62:
            return self.pick("<v>", "<v>", "<v>", "<n>", "counter", "cell.value", "row[<v> & 3]")
        return self.pick("(<e> + <e>)", "(<e> - <v>)", "(<e> * <n>)", "(<e> ^ <e>)", "(<e> / <v>)",
                         "note(<e>)", "risky(<e>)", "(<c> ? <e> : <e>)", "<v>++", "--<v>", "(<v> = <e>)",
                         "(int) (w >> 3)", "(byte) <e>", "row[<v> & 3]++", "(cell.value += <e>)",
                         "s.length()")

    def condition(self) -> str:
        return self.pick("<v> > <e>", "<e> == <v>", "<v> != <n>", "check(<e>)", "check(<v>)", "f", "w > <e>",
                         "s == null", "(<c> && <c>)", "(<c> || <c>)", "!(<c>)")

    def block(self, depth: int, jumps: list[str]) -> str:
        return " ".join(self.statement(depth, jumps) for _ in range(self.random.randint(1, 2)))

    def statement(self, depth: int, jumps: list[str]) -> str:
        if depth == 0 or self.random.random() < 0.25:
            return self.pick("<v> = <e>;", "<v> += <e>;", "note(<e>);", "risky(<e>);", "f = <c>;",
                             "w = w * 3 + <e>;", "row[<v> & 3] = <e>;", "cell.value ^= <e>;", "s = s + <e>;",
                             "if (<c>) <j>", "if (<c>) <j>", j=lambda: self.pick(*jumps))
        self.names += 1
        name = f"n{self.names}"
        looping = [*jumps, "break;", "continue;", f"break {name};", f"continue {name};"]
        return self.pick(
            "if (<c>) { <s> }", "if (<c>) { <s> } else { <s> }", "if (<c>) { <s> <j> }",
            "<i>: for (int <i> = 0; <i> < 3; <i>++) { <loop> }",
            "<i>: for (int <i> : row) { y += <i>; <loop> }",
            "<i>: while (total++ < 9 && <c>) { <loop> }", "<i>: do { <loop> } while (<c> && total++ < 9);",
            "<i>: for (String <i> : Arrays.asList(s, \"z\")) { s = <i>; <loop> }",
            "switch (<e>) { case 0: <arm> break; case 1: case 5: <arm> case 2: <arm> break; default: <arm> }",
            "switch (s) { case \"a\": <arm> break; case \"one\": <arm> }",
            "try { risky(<e>); <s> } catch (IOException <i>) { <s> }",
            "try { <s> } catch (ArithmeticException <i>) { <s> <j> } catch (Exception <i>) { <s> }",
            "try { <s> } finally { <s> }",
            "try { <s> } catch (RuntimeException <i>) { <s> } finally { note(<e>); }",
            "try (Door <i> = new Door(<e>)) { <s> }", "synchronized (LOG) { <s> held(LOG); } held(LOG);",
            i=name, j=lambda: self.pick(*jumps), s=lambda: self.block(depth - 1, jumps),
            loop=lambda: self.block(depth - 1, looping),
            arm=lambda: self.statement(depth - 1, [*jumps, "break;"]))


def random_entries(seeds: range) -> dict[str, str]:
    def entry(seed: int) -> str:
        body = MethodMaker(seed).block(2 + seed % 2, ["return <e>;", "throw new IllegalStateException();"])
        return ("public static Object run(int a, int b, String s, long w, boolean f) throws IOException { "
                f"int x = 1, y = b; int[] row = {{3, a, 4, b}}; Cell cell = new Cell(a, null); {body} "
                'return a + " " + b + " " + x + " " + y + s + w + f + cell.value + Arrays.toString(row); }')

    return {f"random{seed}": entry(seed) for seed in seeds}
