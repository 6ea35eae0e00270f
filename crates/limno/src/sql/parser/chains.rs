//! Bounds chains such as `a + b + c`. The parser reads one in a loop, into a tree as deep as the
//! chain is long, and every later step recurses into that.

use datafusion::sql::sqlparser::keywords::Keyword::{self, *};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::error::{Error, Result};
use crate::limits::{MOST_CONDITIONS, MOST_JOINS, MOST_OPERATORS, MOST_QUERIES};

const MOST_LEVELS: usize = 10 * super::DEEPEST_NESTING;
const OPERATOR_WORDS: &[Keyword] = &[
    AT, BETWEEN, COLLATE, DIV, ILIKE, IN, IS, LIKE, MATCH, MEMBER, NOT, NOTNULL, OF, OPERATOR,
    OVERLAPS, REGEXP, RLIKE, SIMILAR, XOR,
];

#[derive(Clone, Copy)]
enum Chain {
    Operators,
    Conditions,
    Joins,
    Queries,
}

/// For each kind of chain: the most links, what they are, and the remedy.
const LIMITS: [(usize, &str, &str); 4] = [
    (MOST_OPERATORS, "operators", "Compute it in steps"),
    (MOST_CONDITIONS, "conditions with AND or OR", "Use IN, or join a table of the values"),
    (MOST_JOINS, "joins", "Store a part of it as a table"),
    (
        MOST_QUERIES,
        "queries with UNION, INTERSECT or EXCEPT",
        "Use VALUES, or insert them in steps",
    ),
];

/// The inside of a pair of brackets, or of a CASE.
#[derive(Default)]
struct Level {
    links: [usize; 4],
    /// The longest chain in brackets among the operands, which lies below all of the links.
    below: [usize; 4],
    longest: [usize; 4],
    awaits_and: bool,
    is_case: bool,
}

pub(super) fn check(tokens: &[TokenWithSpan]) -> Result<()> {
    let (mut level, mut outer) = (Level::default(), Vec::new());
    for (n, TokenWithSpan { token, span }) in tokens.iter().enumerate() {
        match token {
            // The parser refuses this before it comes to the rest.
            Token::LParen if outer.len() > MOST_LEVELS => return Ok(()),
            Token::LParen => outer.push(std::mem::take(&mut level)),
            Token::RParen => {
                while level.is_case {
                    level.close(&mut outer);
                }
                level.close(&mut outer);
            }
            Token::Word(word) if word.keyword == CASE && outer.len() <= MOST_LEVELS => {
                outer.push(std::mem::replace(
                    &mut level,
                    Level { is_case: true, ..Level::default() },
                ));
            }
            Token::Word(word) if word.keyword == END && level.is_case => level.close(&mut outer),
            Token::Comma => level.end_expression(),
            // The first of `a.b.c` may only name a table.
            Token::Period if n < 2 || tokens[n - 2].token != Token::Period => {}
            Token::Word(word) => level.read(word.keyword),
            Token::Number(..) | Token::SingleQuotedString(_) | Token::RBracket => {}
            _ => level.link(Chain::Operators),
        }
        for (n, (most, links, remedy)) in LIMITS.into_iter().enumerate() {
            level.longest[n] = level.longest[n].max(level.links[n] + level.below[n]);
            if level.longest[n] > most {
                let message = format!("the statement chains over {most} {links}. {remedy}");
                return Err(Error::statement(message).at(*span));
            }
        }
    }
    Ok(())
}

impl Level {
    fn close(&mut self, outer: &mut Vec<Self>) {
        let inner = std::mem::replace(self, outer.pop().unwrap_or_default());
        self.below = std::array::from_fn(|n| self.below[n].max(inner.longest[n]));
    }

    fn read(&mut self, word: Keyword) {
        match word {
            AND if std::mem::take(&mut self.awaits_and) => {}
            AND | OR => {
                self.end(Chain::Operators);
                self.link(Chain::Conditions);
            }
            WHEN | THEN | ELSE => self.end_expression(),
            JOIN | PIVOT | UNPIVOT | LATERAL => {
                self.end_expression();
                self.link(Chain::Joins);
            }
            UNION | INTERSECT | EXCEPT | MINUS => {
                self.end_expression();
                self.end(Chain::Joins);
                self.link(Chain::Queries);
            }
            _ if OPERATOR_WORDS.contains(&word) => {
                self.awaits_and |= word == BETWEEN;
                self.link(Chain::Operators);
            }
            _ => {}
        }
    }

    fn link(&mut self, chain: Chain) {
        self.links[chain as usize] += 1;
    }

    fn end(&mut self, chain: Chain) {
        (self.links[chain as usize], self.below[chain as usize]) = (0, 0);
    }

    fn end_expression(&mut self) {
        self.end(Chain::Operators);
        self.end(Chain::Conditions);
    }
}
