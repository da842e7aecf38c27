//! How a tool is declared, and how the server's form of the tool follows from that.

use rmcp::{model, model::ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{output_schema::output_schema, plan::Plan};

/// Everything about one tool. `Arguments` is what a client sends, and gives the input schema.
pub struct Declaration<Arguments> {
    pub name: &'static str,
    /// What a model reads to choose a tool. It says what the tool costs, and what it returns.
    pub description: &'static str,
    pub effect: Effect,
    /// The commands that the tool runs, in order, each with any flags that it always gets. The
    /// output schema follows from them.
    pub commands: &'static [&'static str],
    /// Completes the plan to run `commands`, from the client's arguments.
    pub complete_plan: fn(&mut Plan, Arguments),
}

/// What a tool can do to the user's files.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    ReadOnly,
    /// It rewrites files, or runs tests that may. MCP calls a tool destructive unless it only adds.
    Destructive,
}

/// A tool as the server uses it. Unlike a [`Declaration`], it has one type for all tools.
pub struct Tool {
    /// What clients are told about the tool.
    pub definition: model::Tool,
    make_plan: Box<dyn Fn(Value) -> serde_json::Result<Plan> + Send + Sync>,
}

impl Tool {
    /// What to do for a call with `arguments`, or a message that says what is wrong with them.
    pub fn plan(&self, arguments: Value) -> Result<Plan, String> {
        (self.make_plan)(arguments).map_err(|error| format!("invalid arguments: {error}"))
    }
}

impl<Arguments: DeserializeOwned + JsonSchema + 'static> Declaration<Arguments> {
    pub fn into_tool(self) -> Tool {
        Tool {
            definition: self.definition(),
            make_plan: Box::new(move |arguments| self.plan(arguments)),
        }
    }

    fn definition(&self) -> model::Tool {
        let input_schema = schemars::schema_for!(Arguments);
        let input_schema = input_schema.as_object().cloned().unwrap_or_default();
        let command_names: Vec<&str> = self
            .commands
            .iter()
            .filter_map(|command| command.split(' ').next())
            .collect();
        let annotations = ToolAnnotations::new()
            .read_only(self.effect == Effect::ReadOnly)
            .destructive(self.effect == Effect::Destructive);

        model::Tool::new(self.name, self.description, input_schema)
            .with_raw_output_schema(output_schema(&command_names).into())
            .with_annotations(annotations)
    }

    fn plan(&self, arguments: Value) -> serde_json::Result<Plan> {
        let arguments = serde_json::from_value(arguments)?;
        let mut plan = Plan::new(self.commands);
        (self.complete_plan)(&mut plan, arguments);
        Ok(plan)
    }
}
