//! Works out figures and advice for people: where the time goes, what no tier reaches, and which
//! markers would meet the budgets.

pub mod breakdown;
pub mod gaps;
pub mod suggest;
