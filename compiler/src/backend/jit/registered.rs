//! What one program may call besides the builtins: the functions that were registered for it.

use std::ffi::c_void;

use bindgen_fut_manifest::Link;
use rustc_hash::FxHashMap;

/// The name under which code refers to the table of the BLAS's functions. No user's function may have it.
pub const BLAS: &str = "fut_linked_blas";

/// The members of `struct fut_blas`, and whether a library must have each.
const BLAS_FUNCTIONS: [(&str, bool); 8] = [
    ("cblas_sgemm", true),
    ("cblas_dgemm", true),
    ("cblas_sgemv", true),
    ("cblas_dgemv", true),
    ("cblas_sdot", true),
    ("cblas_ddot", true),
    ("openblas_get_num_threads", false),
    ("openblas_set_num_threads", false),
];

/// Gives the address of the function of a name.
pub type Finder<'f> = &'f dyn Fn(&str) -> Option<*const c_void>;

#[derive(Default)]
pub struct Registered {
    addresses: FxHashMap<String, usize>,
    /// The same addresses, as `struct fut_jit_program` lists them.
    table: Box<[usize]>,
    _blas: Box<[usize]>,
}

impl Registered {
    /// Fails with the name of a function that can't be found.
    pub fn find(link: &Link, own: Finder<'_>, of_blas: Finder<'_>) -> Result<Self, String> {
        let address =
            |find: Finder<'_>, name: &str| find(name).map(<*const _>::expose_provenance).ok_or(name.to_owned());
        let member =
            |&(name, is_needed)| address(of_blas, name).or_else(|name| if is_needed { Err(name) } else { Ok(0) });
        let blas: Box<[usize]> =
            link.blas.iter().flat_map(|_| &BLAS_FUNCTIONS).map(member).collect::<Result<_, _>>()?;
        let functions = link.functions.keys().map(|name| Ok((name.clone(), address(own, name)?)));
        let table = link.blas.iter().map(|_| Ok((BLAS.to_owned(), blas.as_ptr().expose_provenance())));
        let found: Vec<(String, usize)> = functions.chain(table).collect::<Result<_, String>>()?;
        Ok(Self { table: found.iter().map(|it| it.1).collect(), addresses: found.into_iter().collect(), _blas: blas })
    }

    pub fn table(&self) -> *mut usize {
        self.table.as_ptr().cast_mut()
    }

    pub fn address(&self, name: &str) -> Option<*const u8> {
        self.addresses.get(name).map(|&address| std::ptr::with_exposed_provenance(address))
    }
}
