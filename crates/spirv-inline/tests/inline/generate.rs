//! Seeded random compute shaders that always terminate and have no undefined behaviour.

use fastrand::Rng;

const FUNCTIONS: usize = 4;
/// Keeps the inlined shader small enough for the driver to compile quickly.
const CALLS_PER_FUNCTION: usize = 2;

pub fn shader(seed: u64) -> String {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        is_void: Vec::new(),
        calls_left: 0,
        loops: 0,
    };
    let functions: String = (0..FUNCTIONS).map(|_| generator.function()).collect();
    let last = FUNCTIONS - 1;
    format!(
        "#version 450\nlayout(local_size_x = 64) in;\nlayout(binding = 0) buffer B {{ uint d[]; }};\n\
         uint trace = 1u;\n{functions}void main() {{\nuint i = gl_LocalInvocationIndex, b = i;\n\
         uint a = f{last}(d[i], b);\nd[i] = a + 31u * b + 977u * trace;\n}}\n"
    )
}

#[derive(Clone, Copy)]
struct Place {
    depth_left: u32,
    in_loop: bool,
    in_switch: bool,
}

struct Generator {
    rng: Rng,
    /// One entry for each function so far, the current one included.
    is_void: Vec<bool>,
    calls_left: usize,
    loops: usize,
}

impl Generator {
    fn function(&mut self) -> String {
        let index = self.is_void.len();
        let is_void = index > 0 && index < FUNCTIONS - 1 && self.rng.u8(..4) == 0;
        self.is_void.push(is_void);
        self.calls_left = if index == 0 { 0 } else { CALLS_PER_FUNCTION };
        let depth_left = self.rng.u32(0..=3).max(self.rng.u32(0..=3));
        let body = self.statements(Place {
            depth_left,
            in_loop: false,
            in_switch: false,
        });
        format!(
            "{} f{index}(uint a, inout uint b) {{\nuint c = a ^ {}u;\n\
             uint t[2] = uint[2](a, b);\n{body}{}}}\n",
            if is_void { "void" } else { "uint" },
            self.rng.u8(..),
            self.return_statement(),
        )
    }

    fn variable(&mut self) -> &'static str {
        ["a", "b", "c", "t[1]", "t[a & 1u]"][self.rng.usize(..5)]
    }

    fn call(&mut self, needs_value: bool) -> Option<String> {
        self.calls_left = self.calls_left.checked_sub(1)?;
        let current = self.is_void.len() - 1;
        let callee = self.rng.usize(..current).max(self.rng.usize(..current));
        let callee = if needs_value && self.is_void[callee] {
            0
        } else {
            callee
        };
        Some(format!(
            "f{callee}({}, {})",
            self.expression(),
            ["b", "c"][self.rng.usize(..2)]
        ))
    }

    fn expression(&mut self) -> String {
        if self.rng.u8(..5) == 0
            && let Some(call) = self.call(true)
        {
            return call;
        }
        let operator = ["+", "^", "-"][self.rng.usize(..3)];
        let factor = self.rng.u8(..) | 1;
        format!(
            "({} * {factor}u {operator} ({} >> 1))",
            self.variable(),
            self.variable()
        )
    }

    fn condition(&mut self) -> String {
        let test = format!("({} % 5u < {}u)", self.expression(), self.rng.u8(1..4));
        match self.rng.u8(..8) {
            0 => format!("({test} && {})", self.condition()),
            1 => format!("({test} || {})", self.condition()),
            _ => test,
        }
    }

    fn return_statement(&mut self) -> String {
        match self.is_void.last() {
            Some(true) => "return;\n".into(),
            _ => format!("return {};\n", self.expression()),
        }
    }

    fn jump(&mut self, place: Place) -> String {
        match self.rng.u8(..4) {
            0 if place.in_loop => "continue;\n".into(),
            1 if place.in_loop || place.in_switch => "break;\n".into(),
            _ => self.return_statement(),
        }
    }

    fn statements(&mut self, place: Place) -> String {
        (0..self.rng.u8(1..=3))
            .map(|_| self.statement(place))
            .collect()
    }

    fn block(&mut self, place: Place) -> String {
        let body = self.statements(Place {
            depth_left: place.depth_left - 1,
            ..place
        });
        let end = if self.rng.u8(..4) == 0 {
            self.jump(place)
        } else {
            String::new()
        };
        format!("{{\n{body}{end}}}\n")
    }

    fn statement(&mut self, place: Place) -> String {
        match self.rng.u8(..if place.depth_left == 0 { 4 } else { 9 }) {
            0 => format!("trace = trace * 33u + {};\n", self.expression()),
            1 => format!("{} += {};\n", self.variable(), self.expression()),
            2 => format!("if {} {}", self.condition(), self.jump(place)),
            3 => self.call(false).unwrap_or_else(|| "trace += c".into()) + ";\n",
            4 => format!("if {} {}", self.condition(), self.block(place)),
            5 => format!(
                "if {} {}else {}",
                self.condition(),
                self.block(place),
                self.block(place)
            ),
            6 => self.switch(Place {
                in_switch: true,
                ..place
            }),
            _ => self.repetition(Place {
                in_loop: true,
                ..place
            }),
        }
    }

    fn switch(&mut self, place: Place) -> String {
        let mut text = format!("switch ({} & 3u) {{\n", self.expression());
        for label in &["case 0u", "case 2u", "default"][..self.rng.usize(1..=3)] {
            let end = if self.rng.u8(..4) == 0 {
                ""
            } else {
                "break;\n"
            };
            text += &format!("{label}: {}{end}", self.block(place));
        }
        text + "}\n"
    }

    fn repetition(&mut self, place: Place) -> String {
        self.loops += 1;
        let i = format!("i{}", self.loops);
        match self.rng.u8(..4) {
            0 => {
                let (step, body) = (self.expression(), self.block(place));
                format!("for (uint {i} = 0u; {i} < 3u; {i} += 1u + ({step} & 1u)) {body}")
            }
            1 => {
                let (limit, body) = (self.expression(), self.block(place));
                format!("for (uint {i} = 0u; {i} < ({limit} & 3u); {i}++) {body}")
            }
            2 => {
                let (body, limit) = (self.block(place), self.expression());
                format!("uint {i} = 0u;\ndo {body}while (++{i} < ({limit} & 3u));\n")
            }
            _ => {
                let (exit, body) = (self.return_statement(), self.block(place));
                format!("for (uint {i} = 0u;; {i}++) {{\nif ({i} > 2u) {exit}{body}}}\n")
            }
        }
    }
}
