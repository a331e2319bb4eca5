//! Declarations, modules and module types.

use super::{Import, Parser};
use crate::diagnostic::{Diagnostic, Result};
use crate::syntax::ast::{
    Attribute, Declaration, DeclarationKind, Ident, Module, ModuleKind, Signature, SignatureKind, Spec, TypeBinding,
};
use crate::syntax::lexer::doc_text;
use crate::syntax::token::Kind;

impl Parser<'_> {
    /// A doc comment that starts the file and has no declaration right under it is about the whole file.
    pub(super) fn skip_file_doc(&mut self) {
        if self.at(Kind::Doc) {
            let gap = &self.text[self.here().end as usize..self.token(1).span.start as usize];
            self.next += usize::from(gap.matches('\n').count() != 1);
        }
    }

    /// The declarations before `close`.
    pub(super) fn declarations(&mut self, close: Kind) -> Result<Vec<Declaration>> {
        let mut declarations = Vec::new();
        while !self.at(close) && !self.at(Kind::End) {
            declarations.push(self.declaration()?);
        }
        Ok(declarations)
    }

    fn declaration(&mut self) -> Result<Declaration> {
        let (mut doc, mut attributes, mut local) = (String::new(), Vec::new(), false);
        loop {
            match self.kind(0) {
                Kind::Doc => {
                    doc = doc_text(self.text(0));
                    self.advance();
                }
                Kind::Attribute => attributes.push(self.attribute()?),
                Kind::Local => local = self.eat(Kind::Local),
                _ => break,
            }
        }
        let start = self.here();
        let kind = match self.kind(0) {
            keyword @ (Kind::Def | Kind::Let | Kind::Entry) => {
                self.advance();
                DeclarationKind::Value { is_entry: keyword == Kind::Entry, binding: self.value_binding()? }
            }
            Kind::Type => {
                let binding = self.type_binding()?;
                if binding.definition.is_none() {
                    return Err(self.expected("`=`"));
                }
                DeclarationKind::Type(binding)
            }
            Kind::Module if self.kind(1) == Kind::Type => {
                self.next += 2;
                let name = self.name()?;
                self.expect(Kind::Equals)?;
                DeclarationKind::Signature { name, signature: self.signature()? }
            }
            Kind::Module => {
                self.advance();
                DeclarationKind::Module { name: self.name()?, module: self.parametric_module(Kind::Equals)? }
            }
            Kind::Open => {
                self.advance();
                DeclarationKind::Open(self.module()?)
            }
            Kind::Import => {
                local = true;
                DeclarationKind::Open(self.import()?)
            }
            _ => return Err(self.expected_declaration()),
        };
        let is_marked = attributes.iter().any(Attribute::is_dispatch);
        if is_marked && !matches!(kind, DeclarationKind::Value { .. }) {
            return Err(Diagnostic::new(start, Attribute::MISPLACED_DISPATCH));
        }
        Ok(Declaration { doc, attributes, local, kind, span: self.since(start) })
    }

    fn expected_declaration(&self) -> Diagnostic {
        let error = self.expected("a declaration");
        match self.kind(0) {
            _ if self.previous().kind == Kind::Doc => error.related(self.previous().span, "after this doc comment"),
            Kind::Name => error.hint("a value or function starts with `def`"),
            Kind::Val | Kind::Include => error.hint(format!("`{}` belongs in a module type", self.text(0))),
            Kind::Equals => error.hint("to compare two values, write `==`"),
            Kind::Symbol => error.hint("to use an operator after a type, put the ascription in parentheses"),
            _ => error,
        }
    }

    fn type_binding(&mut self) -> Result<TypeBinding> {
        self.advance();
        let (lifting, name, params) = (self.lifting(), self.name()?, self.type_params()?);
        let definition = self.eat(Kind::Equals).then(|| self.ty()).transpose()?;
        Ok(TypeBinding { name, lifting, params, definition })
    }

    /// Any parameters, perhaps a module type, `separator`, and a module.
    fn parametric_module(&mut self, separator: Kind) -> Result<Module> {
        let start = self.here();
        if self.at(Kind::OpenParen) {
            let (param, signature) = self.module_param()?;
            let body = Box::new(self.nested(|parser| parser.parametric_module(separator))?);
            return Ok(Module { kind: ModuleKind::Lambda { param, signature, body }, span: self.since(start) });
        }
        let result = if separator == Kind::Arrow { Self::refined_signature } else { Self::signature };
        let signature = self.eat(Kind::Colon).then(|| result(self)).transpose()?;
        self.expect(separator)?;
        let module = self.module()?;
        Ok(match signature {
            Some(signature) => Module { kind: ModuleKind::Ascribe(module.into(), signature), span: self.since(start) },
            None => module,
        })
    }

    /// `(name: signature)`.
    fn module_param(&mut self) -> Result<(Ident, Signature)> {
        self.bracketed(|parser, open| {
            let name = parser.name()?;
            parser.expect(Kind::Colon)?;
            let signature = parser.signature()?;
            parser.expect_for(Kind::CloseParen, open)?;
            Ok((name, signature))
        })
    }

    fn module(&mut self) -> Result<Module> {
        let start = self.here();
        if self.eat(Kind::Backslash) {
            if !self.at(Kind::OpenParen) {
                return Err(self.expected("a parameter such as `(name: module_type)`"));
            }
            return self.parametric_module(Kind::Arrow);
        }
        self.chain(
            |parser| if parser.at(Kind::Import) { parser.import() } else { parser.module_atom() },
            |parser| matches!(parser.kind(0), Kind::Colon | Kind::Name | Kind::OpenParen | Kind::OpenBrace),
            |parser, module| {
                let kind = if parser.eat(Kind::Colon) {
                    ModuleKind::Ascribe(module.into(), parser.signature()?)
                } else {
                    ModuleKind::Apply(module.into(), parser.module_atom()?.into())
                };
                Ok(Module { kind, span: parser.since(start) })
            },
        )
    }

    fn module_atom(&mut self) -> Result<Module> {
        let start = self.here();
        let kind = match self.kind(0) {
            Kind::Name => ModuleKind::Path(self.path()?),
            Kind::OpenParen => return self.enclosed(Kind::CloseParen, Self::module),
            Kind::OpenBrace => {
                ModuleKind::Declarations(self.enclosed(Kind::CloseBrace, |p| p.declarations(Kind::CloseBrace))?)
            }
            _ => return Err(self.expected("a module")),
        };
        Ok(Module { kind, span: self.since(start) })
    }

    /// Takes the opening bracket that is next, one thing, and `close`.
    pub(super) fn enclosed<T>(&mut self, close: Kind, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.bracketed(|parser, open| {
            let inside = inside(parser)?;
            parser.expect_for(close, open)?;
            Ok(inside)
        })
    }

    fn import(&mut self) -> Result<Module> {
        let start = self.advance();
        let Kind::String(string) = self.kind(0) else {
            return Err(self.expected("a file's name in quotes"));
        };
        let path = String::from_utf8_lossy(&self.input.strings[string as usize]).into_owned();
        let span = self.advance();
        self.imports.push(Import { path, span });
        Ok(Module { kind: ModuleKind::Import(self.imports.len() - 1), span: self.since(start) })
    }

    fn signature(&mut self) -> Result<Signature> {
        let start = self.here();
        let (name, param) = if self.at_named_param() {
            self.module_param().map(|(name, param)| (Some(name), param))?
        } else {
            (None, self.refined_signature()?)
        };
        if name.is_none() && !self.at(Kind::Arrow) {
            return Ok(param);
        }
        self.expect(Kind::Arrow)?;
        let result = self.nested(Self::signature)?.into();
        Ok(Signature { kind: SignatureKind::Arrow { name, param: param.into(), result }, span: self.since(start) })
    }

    /// A module type with any number of `with`s.
    fn refined_signature(&mut self) -> Result<Signature> {
        let start = self.here();
        self.chain(
            Self::signature_atom,
            |parser| parser.at(Kind::With),
            |parser, signature| {
                parser.advance();
                let (path, params) = (parser.path()?, parser.type_params()?);
                parser.expect(Kind::Equals)?;
                let kind = SignatureKind::With { signature: signature.into(), path, params, definition: parser.ty()? };
                Ok(Signature { kind, span: parser.since(start) })
            },
        )
    }

    fn signature_atom(&mut self) -> Result<Signature> {
        let start = self.here();
        let kind = match self.kind(0) {
            Kind::Name => SignatureKind::Path(self.path()?),
            Kind::OpenParen => return self.enclosed(Kind::CloseParen, Self::signature),
            Kind::OpenBrace => SignatureKind::Specs(self.enclosed(Kind::CloseBrace, |p| p.specs(Kind::CloseBrace))?),
            _ => return Err(self.expected("a module type")),
        };
        Ok(Signature { kind, span: self.since(start) })
    }

    /// The specs before `close`.
    pub(super) fn specs(&mut self, close: Kind) -> Result<Vec<Spec>> {
        let mut specs = Vec::new();
        while !self.at(close) && !self.at(Kind::End) {
            specs.push(self.spec()?);
        }
        Ok(specs)
    }

    fn spec(&mut self) -> Result<Spec> {
        while self.eat(Kind::Doc) || !self.attributes()?.is_empty() {}
        if self.at(Kind::Type) {
            Ok(Spec::Type(self.type_binding()?))
        } else if self.eat(Kind::Val) {
            let name = if self.at(Kind::Symbol) { self.take_ident() } else { self.value_name()? };
            let type_params = self.type_params()?;
            self.expect(Kind::Colon)?;
            Ok(Spec::Value { name, type_params, ty: self.ty()? })
        } else if self.eat(Kind::Module) {
            let name = self.name()?;
            self.expect(Kind::Colon)?;
            Ok(Spec::Module { name, signature: self.signature()? })
        } else if self.eat(Kind::Include) {
            Ok(Spec::Include(self.signature()?))
        } else {
            Err(self.expected("`val`, `type`, `module` or `include`"))
        }
    }
}
