//! `script input`: an expression of literals, tuples, records, `let` and calls of entry points, run as it is read.

use std::path::Path;

use bindgen_fut_runtime::{Scalar, ScalarType};

use super::client::{Client, Variable};
use super::runner::read_data_file;
use crate::Result;
use crate::data::{Data, Reader, scalar_data};

const MAX_NESTING: usize = 100;

#[derive(Clone)]
enum Value {
    Data(Data<'static>),
    Variable(Variable),
    /// The fields of a tuple are named by position.
    Record(Vec<(String, Value)>),
}

impl Value {
    /// One item is no tuple.
    fn tuple(mut items: Vec<Self>) -> Self {
        if items.len() == 1 {
            return items.remove(0);
        }
        Self::Record(items.into_iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect())
    }
}

struct Script<'c> {
    client: &'c mut Client,
    /// Where the files that it names are.
    folder: &'c Path,
    bindings: Vec<(String, Value)>,
    depth: usize,
}

/// Runs a script, and gives its result as the arguments of `entry`.
pub fn arguments(mut reader: Reader<'_>, entry: &str, client: &mut Client, folder: &Path) -> Result<Vec<Variable>> {
    let mut script = Script { client, folder, bindings: Vec::new(), depth: 0 };
    let value = script.expression(&mut reader)?;
    if reader.peek().is_some() {
        return Err(reader.expected("the end of the script"));
    }
    script.arguments(entry, vec![value])
}

impl Script<'_> {
    fn expression(&mut self, reader: &mut Reader<'_>) -> Result<Value> {
        if self.depth == MAX_NESTING {
            return Err(reader.error(format_args!("the script is nested deeper than the limit of {MAX_NESTING}")));
        }
        let outer = self.bindings.len();
        self.depth += 1;
        while reader.eat_word("let") {
            self.bind(reader)?;
            reader.eat_word("in");
        }
        let value = self.application(reader);
        self.depth -= 1;
        self.bindings.truncate(outer);
        value
    }

    fn bind(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        let mut names = Vec::new();
        if reader.eat(b'(') {
            reader.list(b')', |reader| reader.name().map(|name| names.push(name.to_owned())))?;
        } else {
            names.push(reader.name()?.to_owned());
        }
        reader.expect(b'=')?;
        let value = self.expression(reader)?;
        let values = self.spread(vec![value], names.len())?;
        self.bindings.extend(names.into_iter().zip(values));
        Ok(())
    }

    fn application(&mut self, reader: &mut Reader<'_>) -> Result<Value> {
        if reader.eat(b'$') {
            return self.builtin(reader);
        }
        let mut ahead = *reader;
        if starts_name(ahead)
            && let Some(array) = self.lookup(ahead.name()?)
            && ahead.peek() == Some(b'[')
        {
            *reader = ahead;
            return self.element(array, reader);
        }
        if !starts_name(*reader) || self.lookup({ *reader }.name()?).is_some() {
            return self.atom(reader);
        }
        let (entry, mut arguments) = (reader.name()?, Vec::new());
        while !matches!(reader.peek(), None | Some(b')' | b'}' | b',')) && !matches!({ *reader }.word(), "in" | "let") {
            arguments.push(self.atom(reader)?);
        }
        self.call(entry, arguments)
    }

    fn builtin(&mut self, reader: &mut Reader<'_>) -> Result<Value> {
        let (place, name) = (*reader, reader.name()?);
        if !matches!(name, "loaddata" | "loadbytes" | "restore") {
            return Err(place.expected("`loaddata`, `loadbytes` or `restore`"));
        }
        let ty = (name == "restore").then(|| self.text(reader)).transpose()?;
        let file = self.text(reader)?;
        let bytes = read_data_file(&self.folder.join(&file))?;
        Ok(match (name, ty) {
            (_, Some(ty)) => Value::Variable(self.client.restore_file(&file, &bytes, vec![ty])?.remove(0)),
            ("loadbytes", _) => Value::Data(Data::from_vec(&[bytes.len()], bytes)?),
            _ => Value::tuple(Reader::new(&file, &bytes).all_data()?.into_iter().map(Value::Data).collect()),
        })
    }

    /// An argument that is a string.
    fn text(&mut self, reader: &mut Reader<'_>) -> Result<String> {
        let (place, value) = (*reader, self.atom(reader)?);
        let data = self.data(value)?.filter(|data| (data.element(), data.shape().len()) == (ScalarType::U8, 1));
        data.and_then(|data| String::from_utf8(data.bytes().to_vec()).ok()).ok_or_else(|| place.expected("a string"))
    }

    /// The elements of a value, if it is a scalar or an array of scalars.
    fn data(&mut self, value: Value) -> Result<Option<Data<'static>>> {
        Ok(match value {
            Value::Data(data) => Some(data),
            Value::Variable(it) if ScalarType::from_name(it.ty.trim_start_matches("[]")).is_some() => {
                self.client.store(&[it])?.pop()
            }
            Value::Variable(_) | Value::Record(_) => None,
        })
    }

    /// Reads the brackets after the name of an array of scalars, and gives that element.
    fn element(&mut self, array: Value, reader: &mut Reader<'_>) -> Result<Value> {
        let (place, mut index) = (*reader, Vec::new());
        let array = self.data(array)?.ok_or_else(|| place.error("a script can index only an array of scalars"))?;
        reader.expect(b'[')?;
        reader.list(b']', |reader| {
            let (place, value) = (*reader, self.expression(reader)?);
            let at =
                self.data(value)?.filter(|at| at.shape().is_empty()).and_then(|at| at.convert(ScalarType::U64).ok());
            let at = at.ok_or_else(|| place.expected("an index"))?;
            index.push(Scalar::read(ScalarType::U64, at.bytes(), 0).word() as usize);
            Ok(())
        })?;
        let shape = array.shape();
        if index.len() != shape.len() || index.iter().zip(shape).any(|(at, size)| at >= size) {
            return Err(place.error(format_args!("an array of shape {shape:?} has no element at {index:?}")));
        }
        let position = index.iter().zip(shape).fold(0, |position, (at, size)| position * size + at);
        scalar_data(Scalar::read(array.element(), array.bytes(), position)).map(Value::Data)
    }

    fn atom(&mut self, reader: &mut Reader<'_>) -> Result<Value> {
        let mut value = if reader.eat(b'(') {
            let mut items = Vec::new();
            reader.list(b')', |reader| self.expression(reader).map(|item| items.push(item)))?;
            Value::tuple(items)
        } else if reader.eat(b'{') {
            let mut fields = Vec::new();
            reader.list(b'}', |reader| {
                let name = reader.name()?.to_owned();
                reader.expect(b'=')?;
                self.expression(reader).map(|value| fields.push((name, value)))
            })?;
            Value::Record(fields)
        } else if starts_name(*reader) {
            let name = reader.name()?;
            self.lookup(name).map_or_else(|| self.call(name, Vec::new()), Ok)?
        } else {
            Value::Data(reader.data(None)?.into_owned()?)
        };
        while reader.eat(b'.') {
            value = take_field(&mut self.fields(value)?, reader.name()?)?;
        }
        Ok(value)
    }

    fn lookup(&self, name: &str) -> Option<Value> {
        self.bindings.iter().rfind(|(bound, _)| bound == name).map(|(_, value)| value.clone())
    }

    fn call(&mut self, entry: &str, arguments: Vec<Value>) -> Result<Value> {
        let inputs = self.arguments(entry, arguments)?;
        let outputs = self.client.call(entry, &inputs)?.map_err(|message| format!("`{entry}` failed: {message}"))?;
        Ok(Value::tuple(outputs.into_iter().map(Value::Variable).collect()))
    }

    fn arguments(&mut self, entry: &str, arguments: Vec<Value>) -> Result<Vec<Variable>> {
        let types = self.client.types("inputs", entry)?;
        let arguments = self.spread(arguments, types.len()).map_err(|cause| format!("calling `{entry}`: {cause}"))?;
        arguments.into_iter().zip(&types).map(|(argument, ty)| self.variable(argument, ty)).collect()
    }

    /// Gives `count` values. One tuple stands for its items.
    fn spread(&mut self, mut values: Vec<Value>, count: usize) -> Result<Vec<Value>> {
        if values.len() == 1 && count != 1 {
            values = self.fields(values.remove(0))?.into_iter().map(|(_, item)| item).collect();
        }
        if values.len() == count {
            Ok(values)
        } else {
            Err(format!("expected {count} values, got {}", values.len()).into())
        }
    }

    fn fields(&mut self, value: Value) -> Result<Vec<(String, Value)>> {
        match value {
            Value::Data(_) => Err("expected a tuple or a record".into()),
            Value::Record(fields) => Ok(fields),
            Value::Variable(record) => {
                let fields = self.client.fields(&record.ty)??.into_iter();
                fields
                    .map(|(name, ty)| self.client.project(&record, &name, &ty).map(|it| (name, Value::Variable(it))))
                    .collect()
            }
        }
    }

    /// Puts a value in the server. Numbers take the type `ty` if they fit it.
    fn variable(&mut self, value: Value, ty: &str) -> Result<Variable> {
        match value {
            Value::Variable(variable) if variable.ty == ty => Ok(variable),
            Value::Variable(variable) => match self.client.fields(ty)? {
                Ok(_) => self.fields(Value::Variable(variable)).and_then(|it| self.variable(Value::Record(it), ty)),
                Err(_) => Err(format!("expected a value of type {ty}, got one of type {}", variable.ty).into()),
            },
            Value::Data(data) => {
                let element = ScalarType::from_name(ty.trim_start_matches("[]")).unwrap_or(data.element());
                Ok(self.client.restore(&[data.convert(element)?], vec![ty.to_owned()])?.remove(0))
            }
            Value::Record(mut given) => {
                let fields = self.client.fields(ty)??;
                let fields = fields.iter().map(|(name, ty)| self.variable(take_field(&mut given, name)?, ty));
                let fields = fields.collect::<Result<Vec<_>>>()?;
                match given.first() {
                    Some((name, _)) => Err(format!("the type {ty} has no field `{name}`").into()),
                    None => self.client.new_record(ty, &fields),
                }
            }
        }
    }
}

fn take_field(fields: &mut Vec<(String, Value)>, name: &str) -> Result<Value> {
    let at = fields.iter().position(|(field, _)| field == name).ok_or_else(|| format!("there is no field `{name}`"))?;
    Ok(fields.remove(at).1)
}

/// Whether a name comes next, and not a literal that begins with a letter.
fn starts_name(mut reader: Reader<'_>) -> bool {
    let is_letter = reader.peek().is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let word = reader.word();
    let is_float = word.split_once('.').is_some_and(|(ty, _)| ScalarType::from_name(ty).is_some());
    is_letter && !is_float && !matches!(word, "true" | "false" | "empty")
}
