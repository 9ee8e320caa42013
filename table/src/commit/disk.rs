//! Every change that a commit makes to the file system. Tests make each one fail in turn.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirEntryExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use pilaster_scan::{Error, Result};

/// Runs one step, and names `path` in its error.
pub fn step<T>(path: &Path, action: impl FnOnce() -> io::Result<T>) -> Result<T> {
    #[cfg(test)]
    super::faults::before_step(path)?;
    action().map_err(|error| Error::from(error).in_file(path.display()))
}

pub fn create_folder(path: &Path) -> Result<()> {
    step(path, || fs::create_dir(path))
}

pub fn create_file(path: &Path, mode: u32) -> Result<File> {
    step(path, || OpenOptions::new().write(true).create_new(true).mode(mode).open(path))
}

pub fn open_for_writing(path: &Path) -> Result<File> {
    step(path, || OpenOptions::new().write(true).open(path))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    step(to, || fs::rename(from, to))
}

/// Makes two folders change places in one step. Not every system can.
pub fn exchange(a: &Path, b: &Path) -> Result<()> {
    #[cfg(test)]
    super::faults::before_exchange(b)?;
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    let swap = || {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
    };
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    let swap = || Err(io::Error::new(io::ErrorKind::Unsupported, a.display().to_string()));
    step(b, swap)
}

/// Gives a file or a symbolic link a second name. Where links cannot be made, it is copied.
pub fn link(from: &Path, to: &Path) -> Result<()> {
    step(from, || match fs::hard_link(from, to) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => match fs::read_link(from) {
            Ok(target) => std::os::unix::fs::symlink(target, to),
            Err(_) => fs::copy(from, to).and_then(|_| File::open(to)?.sync_all()),
        },
        outcome => outcome,
    })
}

/// Gives `to` the owner, ACLs and permissions of `from`, as far as this user may, and the permissions `more`.
pub fn copy_access(from: &Path, to: &Path, more: u32) -> Result<()> {
    step(from, || {
        let model = fs::metadata(from)?;
        let _ = chown(to, Some(model.uid()), Some(model.gid())).or_else(|_| chown(to, None, Some(model.gid())));
        #[cfg(target_os = "linux")]
        copy_attributes(from, to);
        fs::set_permissions(to, Permissions::from_mode(model.mode() | more))
    })
}

/// With an ACL the group's permissions are only a mask, so without it they would let the whole group in.
#[cfg(target_os = "linux")]
fn copy_attributes(from: &Path, to: &Path) {
    use rustix::fs::{XattrFlags, getxattr, listxattr, removexattr, setxattr};
    const MOST_BYTES: usize = 64 << 10;
    let names = |path: &Path| {
        let mut listed = Vec::with_capacity(MOST_BYTES);
        let _ = listxattr(path, rustix::buffer::spare_capacity(&mut listed));
        listed.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(<[u8]>::to_vec).collect::<Vec<_>>()
    };
    for inherited in names(to).into_iter().filter(|name| name.starts_with(b"system.posix_acl")) {
        let _ = removexattr(to, inherited);
    }
    for name in names(from) {
        let mut value = vec![0; MOST_BYTES];
        let _ =
            getxattr(from, &name, &mut value[..]).map(|end| setxattr(to, &name, &value[..end], XattrFlags::empty()));
    }
}

pub fn sync(path: &Path) -> Result<()> {
    step(path, || {
        let file = File::open(path)?;
        // Some file systems cannot sync a folder.
        file.sync_all().or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
    })
}

/// Syncs all of `paths`. Linux does many at once far faster by syncing their whole file system.
pub fn sync_all(paths: &[impl AsRef<Path>]) -> Result<()> {
    #[cfg(target_os = "linux")]
    if let Some(path) = paths.get(8).map(AsRef::as_ref) {
        return step(path, || Ok(rustix::fs::syncfs(File::open(path)?)?));
    }
    paths.iter().try_for_each(|path| sync(path.as_ref()))
}

pub fn remove_file(path: &Path) -> Result<()> {
    step(path, || fs::remove_file(path))
}

pub fn remove_empty_folder(path: &Path) -> Result<()> {
    step(path, || fs::remove_dir(path))
}

/// Removes the entries of a folder side by side, since each removal may wait for the disk. Errors are left to be met again.
fn remove_entries(folder: &Path) {
    const FEWEST_THREADS: usize = 16;
    const MOST_THREADS: usize = 64;
    let mut entries: Vec<fs::DirEntry> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    let is_folder = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
    if entries.len() < 4 {
        return entries.iter().filter(|entry| is_folder(entry)).for_each(|entry| remove_entries(&entry.path()));
    }
    let Ok(handle) = File::open(folder) else { return };
    let remove = |entry: &fs::DirEntry| match is_folder(entry) {
        true => fs::remove_dir_all(entry.path()),
        false => Ok(rustix::fs::unlinkat(&handle, entry.file_name(), rustix::fs::AtFlags::empty())?),
    };
    // Files with neighbouring numbers tend to be neighbours on disk, where requests made together become one.
    entries.sort_unstable_by_key(DirEntryExt::ino);
    let next = AtomicUsize::new(0);
    let work = || std::iter::from_fn(|| entries.get(next.fetch_add(1, Ordering::Relaxed))).try_for_each(remove);
    // Emptying a folder holds it open, and a process may hold few files open.
    let threads = if entries.iter().any(is_folder) {
        FEWEST_THREADS
    } else {
        (entries.len() / 16).clamp(FEWEST_THREADS, MOST_THREADS)
    };
    thread::scope(|scope| {
        (0..threads.min(entries.len())).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, work)));
    });
}

/// Lets the owner empty `folder` and the folders in it.
fn unprotect(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|own| own.file_type().is_ok_and(|kind| kind.is_dir())).for_each(|own| unprotect(&own.path()));
}

/// Removes a folder with all in it, if it is there. Links are not followed.
pub fn remove_tree(path: &Path) -> Result<()> {
    step(path, || {
        if !path.is_symlink() {
            remove_entries(path);
        }
        match fs::remove_dir_all(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !path.is_symlink() => {
                unprotect(path);
                fs::remove_dir_all(path)
            }
            outcome => outcome,
        }
    })
}
