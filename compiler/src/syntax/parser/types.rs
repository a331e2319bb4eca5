//! Types and type parameters.

use super::{Parser, numbered};
use crate::diagnostic::Result;
use crate::syntax::ast::{Expr, Ident, Lifting, Type, TypeArg, TypeKind, TypeParam};
use crate::syntax::token::Kind;

impl Parser<'_> {
    pub(super) fn type_params(&mut self) -> Result<Vec<TypeParam>> {
        let mut params = Vec::new();
        loop {
            if self.at(Kind::OpenBracket) {
                params.push(TypeParam::Size(self.size_name()?));
            } else if self.eat(Kind::Quote) {
                let lifting = self.lifting();
                params.push(TypeParam::Type(self.name()?, lifting));
            } else {
                return Ok(params);
            }
        }
    }

    /// Any number of `[name]`.
    pub(super) fn size_names(&mut self) -> Result<Vec<Ident>> {
        let mut names = Vec::new();
        while self.at(Kind::OpenBracket) {
            names.push(self.size_name()?);
        }
        Ok(names)
    }

    fn size_name(&mut self) -> Result<Ident> {
        self.advance();
        let name = self.name()?;
        self.expect(Kind::CloseBracket)?;
        Ok(name)
    }

    pub(super) fn lifting(&mut self) -> Lifting {
        if self.eat(Kind::Tilde) {
            Lifting::Size
        } else if self.eat_symbol("^") {
            Lifting::Full
        } else {
            Lifting::None
        }
    }

    /// Whether `(name:` is next.
    pub(super) fn at_named_param(&self) -> bool {
        self.at(Kind::OpenParen) && self.kind(1) == Kind::Name && self.kind(2) == Kind::Colon
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.here();
        if self.at(Kind::Question) {
            return self.existential(Self::ty);
        }
        let (name, param) = if self.at_named_param() {
            self.enclosed(Kind::CloseParen, |parser| {
                let name = parser.take_ident();
                parser.advance();
                Ok((Some(name), parser.ty()?))
            })?
        } else {
            (None, self.type_term()?)
        };
        if name.is_none() && !self.at(Kind::Arrow) {
            return Ok(param);
        }
        self.expect(Kind::Arrow)?;
        let result = self.nested(Self::ty)?.into();
        Ok(Type { kind: TypeKind::Function { name, param: param.into(), result }, span: self.since(start) })
    }

    /// A type that stops before any `->`.
    pub(super) fn type_term(&mut self) -> Result<Type> {
        let start = self.here();
        let kind = match self.kind(0) {
            Kind::Question => return self.existential(Self::type_term),
            Kind::OpenBracket => return self.array_type(Self::type_term),
            Kind::Symbol if self.eat_symbol("*") => TypeKind::Unique(self.nested(Self::type_term)?.into()),
            Kind::Constructor => TypeKind::Sum(self.variants()?),
            Kind::Name => TypeKind::Named(self.path()?, self.type_args()?),
            _ => return self.type_atom(),
        };
        Ok(Type { kind, span: self.since(start) })
    }

    fn existential(&mut self, body: fn(&mut Self) -> Result<Type>) -> Result<Type> {
        let start = self.advance();
        let sizes = self.size_names()?;
        if sizes.is_empty() {
            return Err(self.expected("a size such as `[n]`"));
        }
        self.expect(Kind::Dot)?;
        Ok(Type { kind: TypeKind::Exists(sizes, self.nested(body)?.into()), span: self.since(start) })
    }

    fn array_type(&mut self, element: fn(&mut Self) -> Result<Type>) -> Result<Type> {
        let start = self.here();
        let size = self.size()?.map(Box::new);
        Ok(Type { kind: TypeKind::Array(size, self.nested(element)?.into()), span: self.since(start) })
    }

    /// `[size]` or `[]`.
    fn size(&mut self) -> Result<Option<Expr>> {
        self.enclosed(Kind::CloseBracket, |parser| (!parser.at(Kind::CloseBracket)).then(|| parser.expr()).transpose())
    }

    fn type_args(&mut self) -> Result<Vec<TypeArg>> {
        let mut args = Vec::new();
        loop {
            let start = self.here();
            args.push(match self.kind(0) {
                Kind::OpenBracket => TypeArg::Size(self.size()?, self.since(start)),
                Kind::Name | Kind::OpenParen | Kind::OpenBrace => TypeArg::Type(self.type_atom()?),
                _ => return Ok(args),
            });
        }
    }

    fn variants(&mut self) -> Result<Vec<(Ident, Vec<Type>)>> {
        let mut variants = Vec::new();
        loop {
            let (name, mut payload) = (self.take_constructor(), Vec::new());
            while matches!(self.kind(0), Kind::Name | Kind::OpenParen | Kind::OpenBrace | Kind::OpenBracket) {
                payload.push(self.type_atom()?);
            }
            variants.push((name, payload));
            if !self.eat_symbol("|") {
                return Ok(variants);
            }
            if !self.at(Kind::Constructor) {
                return Err(self.expected("a constructor").hint("a constructor starts with `#`"));
            }
        }
    }

    fn type_atom(&mut self) -> Result<Type> {
        let start = self.here();
        let kind = match self.kind(0) {
            Kind::Name => TypeKind::Named(self.path()?, Vec::new()),
            Kind::OpenBracket => return self.array_type(Self::type_atom),
            Kind::OpenParen => match <[Type; 1]>::try_from(self.list(Kind::CloseParen, Self::ty)?) {
                Ok([only]) => return Ok(only),
                Err(items) => TypeKind::Record(numbered(items, |item| item.span)),
            },
            Kind::OpenBrace => TypeKind::Record(self.list(Kind::CloseBrace, |parser| {
                let field = parser.field()?;
                parser.expect(Kind::Colon)?;
                Ok((field, parser.ty()?))
            })?),
            Kind::Quote => return Err(self.expected("a type").hint("a type parameter has `'` only where it is bound")),
            _ => return Err(self.expected("a type")),
        };
        Ok(Type { kind, span: self.since(start) })
    }
}
