//! The tree for serde, with names spelt out. docs/builder.md gives the shape.

use serde::ser::{Serialize, SerializeStruct, Serializer};
use serde_json::{Value, json};

use crate::ast::{
    Argument, Attribute, Base, Constant, Data, FieldValue, Function, Initial, Item, Linkage,
    Module, Name, Operand, OperandList, Operands, Position, Reference, Signature, Space, Statement,
    StatementKind, Symbol, TargetDirective, Type, Variable,
};
use crate::source::Span;

/// Rises when a key changes its meaning or goes. New keys and kinds can appear without that.
const FORMAT: u32 = 1;

impl Serialize for Module {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut module = serializer.serialize_struct("Module", 5)?;
        module.serialize_field("format", &FORMAT)?;
        module.serialize_field("version", &self.version().to_string())?;
        module.serialize_field("target", &target(&self.header.target))?;
        module.serialize_field("address_size", &self.header.address_size)?;
        module.serialize_field("items", &Tree(self))?;
        module.end()
    }
}

/// Serialises as the list of items, converting one at a time.
struct Tree<'m>(&'m Module);

impl Serialize for Tree<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_seq(self.0.items.iter().map(|item| self.located(self.item(item), item.span())))
    }
}

impl Tree<'_> {
    fn item(&self, item: &Item) -> Value {
        match item {
            Item::Function(function) => self.function(function),
            Item::Variable(variable) => self.variable(variable),
            Item::Alias(alias) => {
                json!({"kind": "alias", "name": self.name(alias.name), "target": self.name(alias.target)})
            }
            Item::Pragma(pragma) => {
                json!({"kind": "pragma", "strings": each(&pragma.strings, |&text| self.text(text))})
            }
            Item::File(file) => json!({
                "kind": "file", "index": file.index, "path": self.text(file.path), "timestamp": file.timestamp, "size": file.size,
            }),
            Item::Section(section) => json!({
                "kind": "section", "name": self.text(section.name), "entries": each(&section.entries, |entry| self.data(&entry.data)),
            }),
            Item::IntermediateSource(source) => json!({
                "kind": "intermediate_source", "language": self.text(source.language), "file": source.file, "text": source.text,
            }),
        }
    }

    fn function(&self, function: &Function) -> Value {
        let body = function.body.as_ref().map(|body| {
            each(&body.statements, |statement| {
                self.located(self.statement(statement, &body.operands), statement.span)
            })
        });
        json!({
            "kind": if function.is_kernel() { "kernel" } else { "function" },
            "name": self.name(function.name),
            "linkage": function.linkage.map(Linkage::keyword),
            "attributes": each(&function.attributes, attribute),
            "signature": self.signature(&function.signature),
            "body": body,
        })
    }

    fn signature(&self, signature: &Signature) -> Value {
        let argument = |argument: &Argument| match *argument {
            Argument::Integer(value) => value.into(),
            Argument::String(text) => self.text(text),
        };
        json!({
            "results": each(&signature.results, |slot| self.variable(slot)),
            "parameters": each(&signature.parameters, |slot| self.variable(slot)),
            "directives": each(&signature.directives, |it| json!({"name": it.kind.keyword(), "arguments": each(&it.arguments, argument)})),
        })
    }

    fn variable(&self, variable: &Variable) -> Value {
        json!({
            "kind": "variable",
            "name": self.name(variable.name),
            "linkage": variable.linkage.map(Linkage::keyword),
            "space": variable.space.keyword(),
            "type": variable.ty.keyword(),
            "vector": variable.vector,
            "align": variable.align,
            "attributes": each(&variable.attributes, attribute),
            "pointer": variable.pointer.map(|to| json!({
                "space": to.space.map(Space::keyword), "handle": to.handle.map(Type::keyword), "align": to.align,
            })),
            "count": variable.count,
            "dimensions": variable.dimensions,
            "initialiser": each(&variable.initialiser, |initial| self.initial(initial)),
        })
    }

    fn initial(&self, initial: &Initial) -> Value {
        match initial {
            Initial::Open => json!({"kind": "open"}),
            Initial::Close => json!({"kind": "close"}),
            Initial::Constant(value) => constant(*value),
            Initial::Address(to) => json!({
                "kind": "address", "name": self.name(to.name), "generic": to.generic, "offset": to.offset, "mask": to.mask,
            }),
            Initial::Field(field) => {
                let value = match field.value {
                    FieldValue::Constant(value) => constant(value),
                    FieldValue::Word(word) => self.text(word),
                };
                json!({"kind": "field", "name": self.text(field.field), "value": value})
            }
        }
    }

    fn statement(&self, statement: &Statement, pool: &Operands) -> Value {
        let list = |kind, name, list| json!({"kind": kind, "name": self.name(name), "targets": self.operands(list, pool)});
        match &statement.kind {
            StatementKind::Instruction(instruction) => json!({
                "kind": "instruction",
                "guard": instruction.guard.map(|guard| self.operand(pool.get(guard), pool)),
                "mnemonic": self.text(instruction.mnemonic),
                "operands": self.operands(instruction.operands, pool),
            }),
            StatementKind::Label(name) => json!({"kind": "label", "name": self.name(*name)}),
            StatementKind::Variable(variable) => self.variable(variable),
            StatementKind::Prototype(function) => self.function(function),
            StatementKind::OpenScope => json!({"kind": "open"}),
            StatementKind::CloseScope => json!({"kind": "close"}),
            StatementKind::Loc(at, inlined) => json!({
                "kind": "loc",
                "position": position(*at),
                "function_name": inlined.as_ref().map(|inlined| self.reference(inlined.function_name)),
                "inlined_at": inlined.as_ref().map(|inlined| position(inlined.at)),
            }),
            StatementKind::IntermediateLoc(at) => {
                json!({"kind": "intermediate_loc", "position": position(*at)})
            }
            StatementKind::Pragma(pragma) => self.item(&Item::Pragma((**pragma).clone())),
            StatementKind::BranchTargets(name, targets) => list("branch_targets", *name, *targets),
            StatementKind::CallTargets(name, targets) => list("call_targets", *name, *targets),
            StatementKind::CallPrototype(name, signature) => {
                json!({"kind": "call_prototype", "name": self.name(*name), "signature": self.signature(signature)})
            }
            StatementKind::Target(directive) => {
                json!({"kind": "target", "target": target(directive)})
            }
        }
    }

    fn operands(&self, list: OperandList, pool: &Operands) -> Value {
        pool.iter(list).map(|operand| self.operand(operand, pool)).collect()
    }

    fn operand(&self, operand: Operand, pool: &Operands) -> Value {
        let mut value = match operand {
            Operand::Constant(value) => return constant(value),
            Operand::Name(_) => json!({"kind": "name"}),
            Operand::Select(_, selector) => {
                json!({"kind": "select", "selector": self.text(selector)})
            }
            Operand::Not(_) => json!({"kind": "not"}),
            Operand::Negate(_, selector) => {
                json!({"kind": "negate", "selector": selector.map(|it| self.text(it))})
            }
            Operand::Offset(_, offset) => json!({"kind": "offset", "offset": offset}),
            Operand::Element(..) => json!({"kind": "element"}),
            Operand::Sink => json!({"kind": "sink"}),
            Operand::Address(_) => json!({"kind": "address"}),
            Operand::UnifiedAddress(_) => json!({"kind": "unified_address"}),
            Operand::Vector(_) => json!({"kind": "vector"}),
            Operand::List(_) => json!({"kind": "list"}),
            Operand::Pair(_) => json!({"kind": "pair"}),
        };
        if let Some(name) = operand.name() {
            value["name"] = self.name(name);
        }
        if !operand.children().is_empty() {
            value["operands"] = self.operands(operand.children(), pool);
        }
        value
    }

    fn data(&self, data: &Data) -> Value {
        match data {
            Data::Label(name) => json!({"kind": "label", "name": self.name(*name)}),
            Data::Bytes(bytes) => json!({"kind": "bytes", "bytes": bytes}),
            Data::Integer(ty, value) => {
                json!({"kind": "integer", "type": ty.keyword(), "value": value})
            }
            Data::Reference(ty, to) => {
                json!({"kind": "reference", "type": ty.keyword(), "to": self.reference(*to)})
            }
            Data::Difference(ty, end, start) => {
                json!({"kind": "difference", "type": ty.keyword(), "end": self.name(*end), "start": self.name(*start)})
            }
        }
    }

    fn reference(&self, reference: Reference) -> Value {
        let base = match reference.base {
            Base::Name(name) => self.name(name),
            Base::Section(section) => self.text(section),
        };
        json!({"base": base, "offset": reference.offset})
    }

    fn located(&self, mut node: Value, span: Span) -> Value {
        node["line"] = self.0.place(span).map(|place| place.line()).into();
        node
    }

    fn name(&self, name: Name) -> Value {
        self.0.names.string(name).into()
    }

    fn text(&self, symbol: Symbol) -> Value {
        self.0.names.text(symbol).into()
    }
}

fn each<T>(nodes: &[T], convert: impl Fn(&T) -> Value) -> Value {
    nodes.iter().map(convert).collect()
}

fn target(directive: &TargetDirective) -> Value {
    json!({"name": directive.target.to_string(), "options": each(&directive.options, |option| option.keyword().into())})
}

fn position(Position { file, line, column }: Position) -> Value {
    json!([file, line, column])
}

fn attribute(attribute: &Attribute) -> Value {
    match attribute {
        Attribute::Managed => json!({"kind": "managed"}),
        Attribute::Unified(upper, lower) => {
            json!({"kind": "unified", "identifier": [upper, lower]})
        }
    }
}

/// Floats are given as their bits, since JSON has no NaN.
fn constant(value: Constant) -> Value {
    match value {
        Constant::Signed(value) => json!({"kind": "signed", "value": value}),
        Constant::Unsigned(value) => json!({"kind": "unsigned", "value": value}),
        Constant::F32(bits) => json!({"kind": "f32", "bits": bits}),
        Constant::F64(bits) => json!({"kind": "f64", "bits": bits}),
    }
}
