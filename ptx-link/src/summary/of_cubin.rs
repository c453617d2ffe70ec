//! The summary of a cubin, from its own tables.

use cubin::{Binding, Object, Symbol};
use ptx_parser::ast::{Linkage, Space, Type};
use ptx_parser::scope::UseKind;
use ptx_toolchain::Digest;

use super::{Data, Function, Global, Kind, Shape, Summary, Use};

impl Summary {
    pub(crate) fn of_cubin(object: &Object<'_>) -> Self {
        let mut globals = Vec::from_iter(object.symbols().iter().map(global));
        for (user, references) in object.references().into_iter().enumerate() {
            for reference in references {
                let kind = if reference.is_call { UseKind::Call } else { UseKind::Address };
                globals[user].uses.push(Use { target: reference.target as u32, kind, count: 1 });
                globals[reference.target].is_used = true;
            }
        }
        for &(caller, prototype) in object.indirect_calls() {
            if let Kind::Function(function) = &mut globals[caller].kind {
                function.indirect_calls.push(Shape::hashing(prototype));
            }
        }
        Self { globals, ..Self::default() }
    }
}

fn global(symbol: &Symbol<'_>) -> Global {
    let kind = match symbol.kind {
        cubin::Kind::Variable(space) => Kind::Variable(data(symbol, space)),
        kind => Kind::Function(Box::new(Function {
            is_kernel: kind == cubin::Kind::Kernel,
            shape: symbol.prototype.map(Shape::hashing),
            ..Function::default()
        })),
    };
    let linkage = match symbol.binding {
        _ if !symbol.is_defined => Some(Linkage::Extern),
        Binding::Local => None,
        Binding::Weak => Some(Linkage::Weak),
        Binding::Common => Some(Linkage::Common),
        Binding::Global => Some(Linkage::Visible),
    };
    Global {
        name: symbol.name.to_owned(),
        linkage,
        is_defined: symbol.is_defined,
        is_used: false,
        kind,
        uses: Vec::new(),
        declaration: Digest::default(),
        definition: Digest::default(),
    }
}

fn data(symbol: &Symbol<'_>, space: cubin::Space) -> Data {
    let (space, opaque) = match space {
        cubin::Space::Global => (Space::Global, None),
        cubin::Space::Constant => (Space::Const, None),
        cubin::Space::Shared => (Space::Shared, None),
        cubin::Space::Texture => (Space::Global, Some(Type::TexRef)),
        cubin::Space::Sampler => (Space::Global, Some(Type::SamplerRef)),
        cubin::Space::Surface => (Space::Global, Some(Type::SurfRef)),
    };
    let size = opaque.map(Type::bytes).or(Some(symbol.size).filter(|&size| size > 0));
    Data {
        space,
        opaque,
        size,
        alignment: 1,
        is_managed: symbol.is_managed,
        is_initialised: false,
        is_table: false,
    }
}
