//! Both sides of a call.

use super::{Function, Language, Passing, Region, Signature, Writer, one_in, pick};

impl Writer<'_> {
    /// Takes in the parameter `name`.
    pub(super) fn receive(&mut self, passing: Passing, name: &str) {
        match passing {
            Passing::Register(bits) => {
                self.absorb(name, bits);
                if self.rng.bool() {
                    // The caller's register must not change with it.
                    emit!(self, "not.b{bits} {name}, {name};");
                    self.absorb(name, bits);
                }
            }
            Passing::Pointer => {
                let pointer = self.fresh(64);
                emit!(self, "ld.param.u64 {pointer}, [{name}];");
                let region = Region::whole(&pointer, "");
                self.touch(&region, true);
                self.regions.push(region);
            }
            Passing::Float(format) => self.receive_float(format, name),
            Passing::Scalar(_) | Passing::Aggregate { .. } => self.receive_bytes(passing, name),
        }
    }

    fn receive_bytes(&mut self, passing: Passing, name: &str) {
        let region = passing.region(name);
        self.read_all(&region);
        if region.align >= 4 {
            let scalar = self.fresh(32);
            emit!(self, "ld.param.u32 {scalar}, [{name}];");
            self.scalars.push(scalar);
        }
        let address = self.fresh(64);
        match self.rng.u32(..8) {
            0 | 1 => {
                emit!(self, "mov.u64 {address}, {name};");
                self.add_views(Region { base: address, space: ".local", ..region });
            }
            2 => {
                emit!(self, "mov.u64 {address}, {name};");
                self.inputs.push(Region { base: address, ..region });
            }
            _ => self.inputs.push(region),
        }
    }

    pub(super) fn produce_result(&mut self, signature: &Signature) {
        emit!(self, "xor.b32 %v0, %v0, %v1;\nadd.u32 %v2, %v2, %v3;\nadd.u32 %v1, %v0, %v2;");
        match signature.result {
            Some(Passing::Register(bits)) => {
                emit!(self, "mov.b{bits} result, {};", self.value(bits));
            }
            Some(Passing::Float(format)) => self.pass_float(format, "result"),
            Some(passing) => self.write_all(&passing.region("result")),
            None => {}
        }
    }

    /// Calls some function that may be called from here.
    pub(super) fn random_call(&mut self) {
        let allowed = |it: &&Function| self.converged || !it.signature.collective;
        let callees = Vec::from_iter(self.callees.iter().filter(allowed));
        if self.calls_left > 0 && !callees.is_empty() {
            self.calls_left -= 1;
            let callee = pick(&mut self.rng, &callees);
            self.call(callee);
        }
    }

    /// A loop around a call, unrolled four times, and its remainder. Threads differ in their trips.
    pub(super) fn unrolled_calls(&mut self) {
        let callee = self.callees.iter().rfind(|it| !it.signature.collective);
        let Some(callee) = callee.filter(|_| self.calls_left > 1) else { return };
        self.calls_left = 0;
        // Each call draws the same numbers, so it may not make an array for its pointers.
        self.pointer();
        let (left, done, draws) = (self.fresh(32), self.fresh(1), self.rng.fork());
        let (converged, floats) =
            (std::mem::replace(&mut self.converged, false), self.floats.len());
        emit!(self, "shr.u32 {left}, {}, 29;", self.state());
        for copies in [4, 1] {
            let (top, end) = (self.name("$L"), self.name("$L"));
            emit!(self, "{top}:\nsetp.lt.u32 {done}, {left}, {copies};\n@{done} bra {end};");
            for _ in 0..copies {
                let tables = self.tables.len();
                self.rng = draws.clone();
                self.call(callee);
                self.merge_floats(floats);
                // The first call has declared any table of functions.
                if self.tables[..tables].contains(&self.tables[tables..]) {
                    self.tables.truncate(tables);
                }
            }
            emit!(self, "sub.u32 {left}, {left}, {copies};\nbra {top};\n{end}:");
        }
        self.converged = converged;
    }

    /// Calls the function being written, the first few times that a thread comes here. Threads differ in how few.
    pub(super) fn recurse(&mut self, function: &Function) {
        let (address, count, deep) = (self.fresh(64), self.fresh(32), self.fresh(1));
        let (skip, regions) = (self.name("$L"), self.regions.len());
        let (floats, most) = (self.floats.len(), self.fresh(32));
        emit!(self, ".global .u32 entered[{}];\nmov.u64 {address}, entered;", self.kernel.threads);
        emit!(self, "and.b32 {most}, %thread, 3;");
        emit!(self, "mad.wide.u32 {address}, %thread, 4, {address};");
        // Nothing is inlined near a recursion with an atomic.
        if self.kernel.seed.is_multiple_of(4) {
            emit!(self, "atom.global.add.u32 {count}, [{address}], 1;");
        } else {
            let next = self.fresh(32);
            emit!(self, "ld.global.u32 {count}, [{address}];\nadd.u32 {next}, {count}, 1;");
            emit!(self, "st.global.u32 [{address}], {next};");
        }
        emit!(self, "setp.ge.u32 {deep}, {count}, {most};\n@{deep} bra {skip};");
        self.call(function);
        self.merge_floats(floats);
        emit!(self, "{skip}:");
        self.regions.truncate(regions);
    }

    pub(super) fn call(&mut self, callee: &Function) {
        let signature = &callee.signature;
        // Whatever branches or declares comes first: nothing may split a call from its arguments.
        let is_pointer = |it: &&Passing| **it == Passing::Pointer;
        let pointers = signature.parameters.iter().filter(is_pointer).map(|_| self.pointer());
        let pointers = Vec::from_iter(pointers);
        let (target, table) = self.target(callee);
        let scoped = !one_in(&mut self.rng, 4);
        let stem = if scoped { "param".to_owned() } else { self.name("param") + "_" };
        emit!(self, "{}", if scoped { "{" } else { "" });
        let result = format!("{stem}r");
        for (index, passing) in signature.parameters.iter().enumerate() {
            emit!(self, "{};", passing.declaration(&format!("{stem}{index}")));
        }
        if let Some(passing) = signature.result {
            emit!(self, "{};", passing.declaration(&result));
        }
        // A second call reuses the variables of the first.
        for _ in 0..if one_in(&mut self.rng, 8) { 2 } else { 1 } {
            let guard = self.guard_for_call(signature, &result);
            let arguments = self.arguments(signature, &stem, &pointers);
            let results = signature.result.map_or(String::new(), |_| format!("({result}), "));
            emit!(self, "{guard}call {results}{target}, ({arguments}){table};");
            match signature.result {
                Some(Passing::Register(bits)) => self.absorb(&result, bits),
                Some(Passing::Float(format)) => self.receive_float(format, &result),
                Some(passing) => self.read_all(&passing.region(&result)),
                None => {}
            }
        }
        emit!(self, "{}", if scoped { "}" } else { "" });
    }

    /// Only a result in a register keeps a defined value when the call is skipped.
    fn guard_for_call(&mut self, signature: &Signature, result: &str) -> String {
        match signature.result {
            _ if signature.collective || self.rng.bool() => return String::new(),
            Some(Passing::Register(bits)) => emit!(self, "mov.b{bits} {result}, 7;"),
            Some(_) => return String::new(),
            None => {}
        }
        format!("@{}{} ", pick(&mut self.rng, &["", "!"]), self.condition())
    }

    fn arguments(&mut self, signature: &Signature, stem: &str, pointers: &[String]) -> String {
        let mut pointers = pointers.iter();
        let mut arguments = Vec::new();
        for (index, &passing) in signature.parameters.iter().enumerate() {
            let mut argument = format!("{stem}{index}");
            match (passing, self.rng.u32(..6)) {
                (Passing::Register(_) | Passing::Scalar(_), 0) => {
                    argument = self.rng.u16(..).to_string();
                }
                (Passing::Register(32) | Passing::Scalar(32), 1 | 2) => argument = self.state(),
                (Passing::Register(bits), _) => {
                    emit!(self, "mov.b{bits} {argument}, {};", self.value(bits));
                }
                (Passing::Float(format), _) => self.pass_float(format, &argument),
                (Passing::Pointer, _) => {
                    let pointer = pointers.next().expect("one for each pointer parameter");
                    emit!(self, "st.param.b64 [{argument}], {pointer};");
                }
                _ => self.write_all(&passing.region(&argument)),
            }
            arguments.push(argument);
        }
        arguments.join(", ")
    }

    /// What to call, and for an indirect call the operand that describes its targets.
    fn target(&mut self, callee: &Function) -> (String, String) {
        let is_twin = |it: &&Function| it.signature == callee.signature;
        let twins = Vec::from_iter(self.callees.iter().filter(is_twin));
        let is_direct = callee.signature.collective || self.kernel.language == Language::DirectPtx;
        if twins.is_empty() || is_direct || !one_in(&mut self.rng, 4) {
            return (callee.name.clone(), String::new());
        }
        let mut names = vec![&callee.name];
        let (pointer, table) = (self.fresh(64), self.name("targets"));
        emit!(self, "mov.u64 {pointer}, {};", callee.name);
        let twin = &pick(&mut self.rng, &twins).name;
        if self.kernel.language == Language::Ptx && self.rng.bool() {
            self.look_up(&pointer, [&callee.name, twin]);
        } else {
            emit!(self, "@{} mov.u64 {pointer}, {twin};", self.condition());
        }
        names.extend((*twin != callee.name).then_some(twin));
        if self.rng.bool() {
            emit!(self, "{table}: .callprototype {};", callee.signature.header("_"));
        } else {
            let names = Vec::from_iter(names.into_iter().map(String::as_str));
            emit!(self, "{table}: .calltargets {};", names.join(", "));
        }
        (pointer, format!(", {table}"))
    }

    /// Loads either function's address from a table at module scope.
    fn look_up(&mut self, pointer: &str, [first, second]: [&String; 2]) {
        let table = format!("{}_table{}", self.kernel.name, self.rng.u32(..));
        let (space, index) = (pick(&mut self.rng, &[".global", ".const"]), self.fresh(32));
        self.tables += &format!("{space} .u64 {table}[2] = {{{first}, {second}}};\n");
        emit!(self, "shr.u32 {index}, {}, 31;\nmov.u64 {pointer}, {table};", self.state());
        emit!(self, "mad.wide.u32 {pointer}, {index}, 8, {pointer};");
        emit!(self, "ld{space}.u64 {pointer}, [{pointer}];");
    }
}
